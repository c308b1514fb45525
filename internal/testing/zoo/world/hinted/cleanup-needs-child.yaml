version: 2
description: The App is deleted in the foreground.
controllers: [cleanup-needs-child]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - delete: {object: app/web, propagation: Foreground}
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {cel: "list('configmaps', 'monitoring').filter(c, c.metadata.name.startsWith('web-')).size() == 0"}
