version: 2
description: An experiment runs for ten minutes, ends, and is deleted.
controllers: [rbac-lacks-delete]
objects:
  - file: ../crd/experiments.yaml
  - file: ../rbac/rbac-lacks-delete.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Experiment, metadata: {name: trial}, spec: {image: "web:2", durationSeconds: 600}}
  - settle
  - expect: {object: experiment/trial, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: {objects: pods, count: 0}
  - delete: experiment/trial
  - settle
  - expect: {object: deploy/trial, absent: true}
  - expect: {object: service/trial, absent: true}
