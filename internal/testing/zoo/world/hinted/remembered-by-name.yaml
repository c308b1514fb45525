version: 2
description: The Pool is deleted and made again at once.
controllers: [remembered-by-name]
objects:
  - file: ../crd/pools.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Pool, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - delete: pool/gpu
  - apply: {apiVersion: field.example.com/v1, kind: Pool, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - expect: {object: pool/gpu, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
