version: 2
description: The node loses its label before the rule is deleted.
controllers: [relabelled-keeps-taint]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - patch: {object: node/a, merge: {metadata: {labels: {pool: null}}}}
  - settle
  - delete: taintrule/gpu
  - settle
  - expect: {object: node/a, match: {spec: {taints: []}}}
