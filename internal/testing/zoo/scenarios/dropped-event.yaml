version: 1
description: An app's pod becomes ready.
controllers: [dropped-event]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {replicas: 1}}
