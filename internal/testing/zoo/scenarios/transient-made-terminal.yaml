version: 1
description: One app asks for a port and gets a Service; another asks for none.
controllers: [transient-made-terminal]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {port: 80}}
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: portless}, spec: {}}
  - settle
  - patch: {object: app/shop, merge: {spec: {port: 8080}}}
