version: 2
description: An app's pods are given its message over HTTP, and told by exec to load it. Then the message changes.
controllers: [unchecked-reply]
objects:
  - file: ../../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: greeter}, spec: {replicas: 2, message: hello}}
  - settle
  - patch: {object: app/greeter, merge: {spec: {message: goodbye}}}
