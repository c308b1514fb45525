# An invalid spec cannot be cured by retrying, so its error should be terminal
# (controller-runtime, PR 2325). An API error is transient, and must be retried.
#
#   --set provisioner.defect=permanent-retried    the error is an ordinary one
#   --set provisioner.defect=terminal-flattened   it is terminal, but then wrapped with %v
version: 2
description: An invalid Database is not retried until someone edits it; a failed create is.
controllers:
  - provisioner
objects:
  - file: crds/databases.yaml
steps:
  - apply: {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, spec: {engine: oracle, replicas: 1}}
  - expect:
      object: database/orders
      match: {status: {conditions: [{type: Ready, status: "False", reason: InvalidSpec}]}}
      within: 1m
  - wait: 10m
  - fail: {call: {controller: provisioner, verb: create, resource: configmaps}, code: 500}
  - patch: {object: database/orders, merge: {spec: {engine: postgres}}}
  - expect: {object: configmap/orders-settings, match: {data: {engine: postgres}}, within: 1m}
invariants:
  - terminal-errors-not-requeued
