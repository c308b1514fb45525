version: 2
description: An App runs, and is stopped when it is deleted.
controllers: [cleanup-creates]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web, namespace: shop}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, namespace: shop, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: {object: app/web, namespace: shop}
  - settle
  - expect: {object: app/web, namespace: shop, absent: true}
  - expect: {object: deploy/web, namespace: shop, absent: true}
