version: 2
description: The update that suspends the Job is refused once.
controllers: [cache-mutated]
objects:
  - file: ../crd/trainings.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Training, metadata: {name: model}, spec: {image: "train:1"}}
  - settle
  - fail: {call: {controller: cache-mutated, verb: update, resource: jobs}, code: 500}
  - patch: {object: training/model, merge: {spec: {suspend: true}}}
  - settle
  - expect: {object: job/model, match: {spec: {suspend: true}}}
