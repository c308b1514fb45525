version: 2
description: The pod never becomes ready.
controllers: [ready-too-soon]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "False"}]}}}
pods:
  - {image: "web:1", outcome: neverReady}
