version: 1
description: An app's pool is made, and then grown.
controllers: [stale-duplicate]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {replicas: 1}}
  - settle
  - patch: {object: app/shop, merge: {spec: {replicas: 2}}}
