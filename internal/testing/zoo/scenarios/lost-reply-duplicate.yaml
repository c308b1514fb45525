version: 1
description: Two apps each get a snapshot.
controllers: [lost-reply-duplicate]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {message: hello}}
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: blog}, spec: {message: news}}
