version: 2
description: There are two Apps with different settings.
controllers: [twins-fight]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", config: {level: info}}}
  - settle
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: shop}, spec: {image: "web:1", config: {level: debug}}}
  - wait: 100ms
  - expect: {objects: configmaps, match: {data: {level: info}}, count: 1}
  - expect: {objects: configmaps, match: {data: {level: debug}}, count: 1}
