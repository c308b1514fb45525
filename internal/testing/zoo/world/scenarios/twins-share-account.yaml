version: 2
description: An App runs under a ServiceAccount, and is deleted.
controllers: [twins-share-account]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: deploy/web, absent: true}
