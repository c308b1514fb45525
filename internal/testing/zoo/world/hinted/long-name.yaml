version: 2
description: The name has 64 characters.
controllers: [long-name]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: storefront-checkout-service-for-the-european-production-region-1}, spec: {image: "web:1"}}
  - settle
  - expect: {objects: pods, count: 1}
