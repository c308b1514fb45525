version: 1
description: Four parents each come to own two pods, and a lost pod comes back.
controllers: [parents]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p1, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p2, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p3, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p4, labels: {parent: "yes"}}}
steps:
  - expect: {objects: pods, match: {status: {phase: Running}}, count: 8, within: 1m}
  - delete: pod/p1-0
  - settle
  - expect: {objects: pods, count: 8}
  - expect: {objects: configmaps, match: {metadata: {annotations: {done: "true"}}}, count: 4}

explore: {skip: [pods, name]} # It is too small to replace a failed pod, or to shorten a name.
