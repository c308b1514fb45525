version: 2
description: An App runs, takes a new image, and is deleted.
controllers: [change-during-rollout]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - patch: {object: app/web, merge: {spec: {image: "web:2"}}}
  - settle
  - expect: {object: deploy/web, match: {spec: {template: {spec: {containers: [{image: "web:2"}]}}}}}
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: deploy/web, absent: true}
