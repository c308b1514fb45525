version: 2
description: There are two Apps, and the first is deleted.
controllers: [twins-share-account]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: shop}, spec: {image: "web:1"}}
  - settle
  - delete: app/web
  - settle
  - expect: {cel: "get('serviceaccounts', 'default', get('deploy', 'default', 'shop').spec.template.spec.serviceAccountName) != null"}
