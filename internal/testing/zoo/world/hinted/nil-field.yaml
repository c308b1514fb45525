version: 2
description: The proxy is left out.
controllers: [nil-field]
objects:
  - file: ../crd/gateways.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Gateway, metadata: {name: edge}, spec: {image: "edge:1"}}
  - settle
  - expect: {object: gateway/edge, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
