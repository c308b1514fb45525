version: 2
description: The App is scaled to zero.
controllers: [zero-means-unset]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", replicas: 2}}
  - settle
  - patch: {object: app/web, merge: {spec: {replicas: 0}}}
  - settle
  - expect: {objects: pods, count: 0}
