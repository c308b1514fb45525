version: 2
description: The node stops for two minutes.
controllers: [node-loss-is-final]
objects:
  - file: ../crd/notebooks.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Notebook, metadata: {name: lab}, spec: {image: "lab:1"}}
  - settle
  - stopKubelet: {node: a, for: 2m}
  - settle
  - expect: {object: notebook/lab, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
