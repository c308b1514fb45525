version: 1
description: An app's two sources are read.
controllers: [leaked-goroutine]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: defaults}, data: {colour: blue}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {value: low}}
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {source: prices}}
