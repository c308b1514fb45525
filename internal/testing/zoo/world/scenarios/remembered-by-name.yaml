version: 2
description: A Pool finds its node, and is deleted.
controllers: [remembered-by-name]
objects:
  - file: ../crd/pools.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Pool, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - expect: {object: pool/gpu, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: pool/gpu
  - settle
  - expect: {object: pool/gpu, absent: true}
