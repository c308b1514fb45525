version: 2
description: Someone else taints the node just before the patch arrives.
controllers: [rival-entry-lost]
objects:
  - file: ../crd/taintrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: gpu}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
steps:
  - settle
  - interleave:
      before: {controller: rival-entry-lost, verb: patch, resource: nodes}
      steps:
        - patch: {object: node/a, merge: {spec: {taints: [{key: example.com/repair, effect: NoSchedule}]}}}
  - apply: {apiVersion: field.example.com/v1, kind: TaintRule, metadata: {name: gpu}, spec: {nodeSelector: {pool: gpu}}}
  - settle
  - expect: {object: node/a, match: {spec: {taints: [{key: example.com/repair}, {key: rules.field.example.com/gpu}]}}}
