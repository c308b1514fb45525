version: 2
description: The image changes while the first pod is starting.
controllers: [change-during-rollout]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - wait: 1s
  - patch: {object: app/web, merge: {spec: {image: "web:2"}}}
  - settle
  - expect: {object: deploy/web, match: {spec: {template: {spec: {containers: [{image: "web:2"}]}}}}}
