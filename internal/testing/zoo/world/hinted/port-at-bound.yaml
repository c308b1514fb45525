version: 2
description: The port is the highest that the CRD admits.
controllers: [port-at-bound]
objects:
  - file: ../crd/exporters.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Exporter, metadata: {name: stats}, spec: {image: "stats:1", port: 65535}}
  - settle
  - expect: {object: exporter/stats, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
