version: 1
description: Two apps' messages are published. One is changed, and the other app is deleted.
controllers: [swallowed-error]
objects:
  - file: ../crd.yaml
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {message: hello}}
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: blog}, spec: {message: news}}
  - settle
  - delete: app/blog
  - patch: {object: app/shop, merge: {spec: {message: goodbye}}}
