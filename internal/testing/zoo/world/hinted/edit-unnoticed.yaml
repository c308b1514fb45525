version: 2
description: Someone edits the ConfigMap.
controllers: [edit-unnoticed]
objects:
  - file: ../crd/apps.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: App, metadata: {name: web}, spec: {image: "web:1", config: {level: info}}}
  - settle
  - patch: {object: configmap/web, merge: {data: {level: trace}}}
  - settle
  - expect: {object: configmap/web, match: {data: {level: info}}}
