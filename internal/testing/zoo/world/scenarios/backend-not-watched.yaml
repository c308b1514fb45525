version: 2
description: A Deployment starts, and gets a Route.
controllers: [backend-not-watched]
objects:
  - file: ../crd/routes.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
  - settle
  - apply: {apiVersion: field.example.com/v1, kind: Route, metadata: {name: front}, spec: {backend: web}}
  - settle
  - expect: {object: route/front, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: route/front
  - settle
  - expect: {object: route/front, absent: true}
  - expect: {object: service/front, absent: true}
