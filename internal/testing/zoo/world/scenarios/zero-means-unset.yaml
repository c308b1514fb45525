version: 2
description: An App is made, scaled and deleted.
controllers: [zero-means-unset]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", replicas: 2}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - patch: {object: app/web, merge: {spec: {replicas: 3}}}
  - settle
  - expect: {object: deploy/web, match: {status: {readyReplicas: 3}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: deploy/web, absent: true}
