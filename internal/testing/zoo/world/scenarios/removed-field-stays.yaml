version: 2
description: An App runs on the nodes that it selects, and takes a new image.
controllers: [removed-field-stays]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: web}}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", nodeSelector: {pool: web}}}
  - settle
  - expect: {object: deploy/web, match: {spec: {template: {spec: {nodeSelector: {pool: web}}}}}}
  - patch: {object: app/web, merge: {spec: {image: "web:2"}}}
  - settle
  - expect: {object: deploy/web, match: {spec: {template: {spec: {containers: [{image: "web:2"}]}}}}}
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: app/web
  - settle
  - expect: {object: deploy/web, absent: true}
