version: 2
description: Someone else's finalizer holds the App for a minute.
controllers: [held-falls-through]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1"}}
  - settle
  - patch: {object: app/web, json: [{op: add, path: /metadata/finalizers/-, value: example.com/backup}]}
  - delete: app/web
  - wait: 1m
  - patch: {object: app/web, merge: {metadata: {finalizers: null}}}
  - settle
  - expect: {object: app/web, absent: true}
  - expect: {cel: "list('configmaps', 'monitoring').filter(c, c.metadata.name.startsWith('web-')).size() == 0"}
