version: 1
description: An app's message changes, which restarts its pod.
controllers: [crash-between-writes]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {replicas: 1, message: hello}}
steps:
  - settle
  - patch: {object: app/shop, merge: {spec: {message: goodbye}}}
