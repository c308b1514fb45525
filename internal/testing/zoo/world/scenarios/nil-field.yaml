version: 2
description: A Gateway runs behind a proxy, and is deleted.
controllers: [nil-field]
objects:
  - file: ../crd/gateways.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Gateway, metadata: {name: edge}, spec: {image: "edge:1", proxy: {url: "http://proxy:3128"}}}
  - settle
  - expect: {object: gateway/edge, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: gateway/edge
  - settle
  - expect: {object: gateway/edge, absent: true}
  - expect: {object: deploy/edge, absent: true}
