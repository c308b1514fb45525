version: 1
description: An app's Deployment is handed to the autoscaler.
controllers: [fight, autoscaler]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {replicas: 1}}
steps:
  - settle
  - patch: {object: deploy/shop, merge: {metadata: {annotations: {zoo.reconsim.io/min-replicas: "2"}}}}
