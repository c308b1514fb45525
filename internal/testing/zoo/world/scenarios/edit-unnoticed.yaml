version: 2
description: An App's ConfigMap follows its spec.
controllers: [edit-unnoticed]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", config: {level: info}}}
  - settle
  - expect: {object: configmap/web, match: {data: {level: info}}}
  - patch: {object: app/web, merge: {spec: {config: {level: debug}}}}
  - settle
  - expect: {object: configmap/web, match: {data: {level: debug}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: configmap/web, absent: true}
