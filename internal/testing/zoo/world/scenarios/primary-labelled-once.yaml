version: 2
description: An App's first pod is its primary.
controllers: [primary-labelled-once]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", replicas: 2}}
  - settle
  - expect: {object: pod/web-0, match: {metadata: {labels: {field.example.com/role: primary}}}}
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: statefulset/web, absent: true}
