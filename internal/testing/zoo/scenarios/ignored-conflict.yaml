version: 1
description: An app's message is changed, and echoed in its status.
controllers: [ignored-conflict]
objects:
  - file: ../crd.yaml
  - {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {message: hello}}
steps:
  - settle
  - patch: {object: app/shop, merge: {spec: {message: goodbye}}}
