version: 2
description: An App's ConfigMap follows its spec.
controllers: [twins-fight]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", config: {level: info}}}
  - settle
  - expect: {objects: configmaps, match: {data: {level: info}}, count: 1}
  - patch: {object: app/web, merge: {spec: {config: {level: debug}}}}
  - settle
  - expect: {objects: configmaps, match: {data: {level: debug}}, count: 1}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: deploy/web, absent: true}
