version: 2
description: A Training runs, is suspended, and is deleted.
controllers: [cache-mutated]
objects:
  - file: ../crd/trainings.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Training, metadata: {name: model}, spec: {image: "train:1"}}
  - settle
  - expect: {objects: pods, count: 1}
  - patch: {object: training/model, merge: {spec: {suspend: true}}}
  - settle
  - expect: {object: job/model, match: {spec: {suspend: true}}}
  - delete: training/model
  - settle
  - expect: {object: job/model, absent: true}
