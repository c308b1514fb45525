version: 1
description: An app's source changes.
controllers: [missing-watch]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {value: low}}
  - {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {source: prices}}
steps:
  - settle
  - patch: {object: configmap/prices, merge: {data: {value: high}}}
