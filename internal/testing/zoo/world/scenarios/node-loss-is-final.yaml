version: 2
description: A Notebook runs, takes a new image, and is deleted.
controllers: [node-loss-is-final]
objects:
  - file: ../crd/notebooks.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Notebook, metadata: {name: lab}, spec: {image: "lab:1"}}
  - settle
  - expect: {object: notebook/lab, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - patch: {object: notebook/lab, merge: {spec: {image: "lab:2"}}}
  - settle
  - expect: {object: pod/lab, match: {spec: {containers: [{image: "lab:2"}]}}}
  - expect: {object: notebook/lab, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: notebook/lab
  - settle
  - expect: {object: notebook/lab, absent: true}
  - expect: {object: pod/lab, absent: true}
