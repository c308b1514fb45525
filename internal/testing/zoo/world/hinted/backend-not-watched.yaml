version: 2
description: The Route does not wait for the Deployment to start.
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
  - apply: {apiVersion: field.example.com/v1, kind: Route, metadata: {name: front}, spec: {backend: web}}
  - settle
  - expect: {object: route/front, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
