version: 2
description: The Service is deleted.
controllers: [unwatched-child]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - delete: service/web
  - settle
  - expect: {object: service/web, match: {spec: {ports: [{port: 80}]}}}
