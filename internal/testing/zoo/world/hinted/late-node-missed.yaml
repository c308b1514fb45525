version: 2
description: The rule comes first, and then the node.
controllers: [late-node-missed]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
  - settle
  - expect: {object: node/a, match: {spec: {taints: [{key: rules.field.example.com/gpu}]}}}
