version: 2
description: The App is deleted with its namespace.
controllers: [cleanup-creates]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web, namespace: shop}, spec: {image: "web:1"}}
  - settle
  - delete: namespace/shop
  - settle
  - expect: {object: namespace/shop, absent: true}
