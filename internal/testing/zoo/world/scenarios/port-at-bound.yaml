version: 2
description: An Exporter serves on two ports, and is deleted.
controllers: [port-at-bound]
objects:
  - file: ../crd/exporters.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Exporter, metadata: {name: stats}, spec: {image: "stats:1", port: 9100}}
  - settle
  - expect: {object: service/stats, match: {spec: {ports: [{port: 9100}, {port: 9101}]}}}
  - expect: {object: exporter/stats, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: exporter/stats
  - settle
  - expect: {object: exporter/stats, absent: true}
  - expect: {object: service/stats, absent: true}
