version: 1
description: An app gets a ConfigMap from each of two reconcilers.
controllers: [shared-memory]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {message: hello}}
