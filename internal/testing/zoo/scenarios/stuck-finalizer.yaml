version: 1
description: An app is registered, and then deleted.
controllers: [stuck-finalizer]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {}}
  - settle
  - delete: app/shop
