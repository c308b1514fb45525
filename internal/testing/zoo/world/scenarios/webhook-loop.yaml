version: 2
description: A Task runs a Job, and runs another for a new image.
controllers: [webhook-loop]
objects:
  - file: ../crd/tasks.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Task, metadata: {name: unpack}, spec: {image: "unpack:1"}}
  - settle
  - expect: {object: task/unpack, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - patch: {object: task/unpack, merge: {spec: {image: "unpack:2"}}}
  - settle
  - expect: {object: job/unpack, match: {spec: {template: {spec: {containers: [{image: "unpack:2"}]}}}}}
  - expect: {object: task/unpack, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: task/unpack
  - settle
  - expect: {object: job/unpack, absent: true}
pods:
  - {selector: job-name=unpack, outcome: succeed, runFor: 30s}
