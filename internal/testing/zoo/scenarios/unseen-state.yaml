version: 1
description: Of two pods with scratch space, one is deleted.
controllers: [unseen-state]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Pod, metadata: {name: build}, spec: {nodeName: a, containers: [{name: main, image: "app:1"}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: test}, spec: {nodeName: a, containers: [{name: main, image: "app:1"}]}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: build, labels: {scratch: "true"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: test, labels: {scratch: "true"}}}
steps:
  - settle
  - delete: pod/build
