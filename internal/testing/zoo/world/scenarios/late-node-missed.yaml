version: 2
description: A node joins, and a rule taints it until the rule is deleted.
controllers: [late-node-missed]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
  - settle
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - expect: {object: node/a, match: {spec: {taints: [{key: rules.field.example.com/gpu}]}}}
  - delete: taintrule/gpu
  - settle
  - expect: {object: taintrule/gpu, absent: true}
  - expect: {object: node/a, match: {spec: {taints: []}}}
