version: 1
description: A node gets two labels, for each of which a controller adds a taint.
controllers: [clobbered-list, gpu-tainter]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - settle
  - patch: {object: node/a, merge: {metadata: {labels: {zoo.reconsim.io/maintenance: "true", zoo.reconsim.io/gpu: "true"}}}}
