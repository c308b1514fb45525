version: 1
description: An app's message is published, and then changed.
controllers: [no-status-made-terminal]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {message: open}}
  - settle
  - patch: {object: app/shop, merge: {spec: {message: closed}}}
