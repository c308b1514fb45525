version: 2
description: The primary is evicted, and comes back.
controllers: [primary-labelled-once]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", replicas: 2}}
  - settle
  - delete: pod/web-0
  - settle
  - expect: {object: pod/web-0, match: {metadata: {labels: {field.example.com/role: primary}}}}
