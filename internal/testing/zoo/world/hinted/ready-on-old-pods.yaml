version: 2
description: The new image's pod never becomes ready.
controllers: [ready-on-old-pods]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - patch: {object: app/web, merge: {spec: {image: "web:2"}}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "False"}]}}}
pods:
  - {image: "web:2", outcome: neverReady}
