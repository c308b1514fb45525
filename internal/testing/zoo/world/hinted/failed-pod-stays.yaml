version: 2
description: The kubelet evicts the pod.
controllers: [failed-pod-stays]
objects:
  - file: ../crd/notebooks.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Notebook, metadata: {name: lab}, spec: {image: "lab:1"}}
  - settle
  - patch: {object: pod/lab, subresource: status, merge: {status: {phase: Failed, reason: Evicted}}}
  - settle
  - expect: {object: notebook/lab, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
