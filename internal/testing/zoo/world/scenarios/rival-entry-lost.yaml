version: 2
description: A rule taints the nodes that it selects, until it is deleted.
controllers: [rival-entry-lost]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - expect: {object: node/a, match: {spec: {taints: [{key: rules.field.example.com/gpu}]}}}
  - delete: taintrule/gpu
  - settle
  - expect: {object: taintrule/gpu, absent: true}
  - expect: {object: node/a, match: {spec: {taints: []}}}
