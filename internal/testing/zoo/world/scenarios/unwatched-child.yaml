version: 2
description: An App with a Service is made, scaled and deleted.
controllers: [unwatched-child]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: {object: service/web, match: {spec: {ports: [{port: 80}]}}}
  - patch: {object: app/web, merge: {spec: {replicas: 2}}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: service/web, absent: true}
