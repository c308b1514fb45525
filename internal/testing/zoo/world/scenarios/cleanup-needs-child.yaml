version: 2
description: An App is monitored until it is deleted.
controllers: [cleanup-needs-child]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - expect: {object: app/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: {cel: "list('configmaps', 'monitoring').filter(c, c.metadata.name.startsWith('web-')).size() == 1"}
  - delete: app/web
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {object: deploy/web, absent: true}
  - expect: {cel: "list('configmaps', 'monitoring').filter(c, c.metadata.name.startsWith('web-')).size() == 0"}
