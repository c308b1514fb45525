version: 1
description: A pod joins the roster, and another leaves it.
controllers: [ignored-tombstone]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Pod, metadata: {name: first}, spec: {nodeName: a, containers: [{name: main, image: "app:1"}]}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: roster}}
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: second}, spec: {nodeName: a, containers: [{name: main, image: "app:1"}]}}
  - settle
  - delete: pod/first
