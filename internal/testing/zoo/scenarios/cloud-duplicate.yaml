version: 1
description: An app gets a volume.
controllers: [cloud-duplicate]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {}}
