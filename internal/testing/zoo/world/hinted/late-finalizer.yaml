version: 2
description: The App is deleted before its pod is ready.
controllers: [late-finalizer]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - wait: 1s
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {cel: "list('configmaps', 'monitoring').filter(c, c.metadata.name.startsWith('web-')).size() == 0"}
