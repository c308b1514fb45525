version: 2
description: The controller runs with the role that it ships with.
controllers: [{name: rbac-lacks-delete, roles: [rbac-lacks-delete]}]
objects:
  - file: ../crd/experiments.yaml
  - file: ../rbac/rbac-lacks-delete.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Experiment, metadata: {name: trial}, spec: {image: "web:2", durationSeconds: 600}}
