version: 2
description: No node has the label.
controllers: [no-match-blocks-deletion]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - delete: taintrule/gpu
  - settle
  - expect: {object: taintrule/gpu, absent: true}
