version: 1
description: An app is checked now and then.
controllers: [timestamp-loop]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {}}
