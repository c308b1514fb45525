version: 2
description: The controller restarts on a list that shows the first App as it was being deleted.
controllers: [long-gone-owner]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - delete: app/web
  - settle
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - crash: {controller: long-gone-owner, staleList: {resource: apps, changes: 5, for: 1m}}
  - wait: 30s
  - expect: {cel: "list('configmaps', 'monitoring').exists(c, c.metadata.name.startsWith('web-'))"}
