version: 2
description: The nodeSelector is taken out of the spec.
controllers: [removed-field-stays]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: web}}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", nodeSelector: {pool: web}}}
  - settle
  - patch: {object: app/web, merge: {spec: {nodeSelector: null}}}
  - settle
  - expect: {object: deploy/web, match: {spec: {template: {spec: {nodeSelector: null}}}}}
