version: 1
description: An app gets a volume, and is then deleted.
controllers: [early-finalizer]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {}}
  - settle
  - delete: app/shop
