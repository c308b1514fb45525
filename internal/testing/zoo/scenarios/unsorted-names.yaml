version: 1
description: An app's Deployment is told the names of its two Services.
controllers: [unsorted-names]
objects:
  - file: ../crd.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Service, metadata: {name: east, labels: {app: shop}}, spec: {ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: west, labels: {app: shop}}, spec: {ports: [{port: 80}]}}
steps:
  - apply: {apiVersion: zoo.reconsim.io/v1, kind: App, metadata: {name: shop}, spec: {replicas: 1}}
