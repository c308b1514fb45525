version: 2
description: The Mirror names a ConfigMap that does not exist.
controllers: [silent-error-loop]
objects:
  - file: ../crd/mirrors.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: info}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Mirror, metadata: {name: shared}, spec: {source: missing}}
  - settle
  - expect: {object: mirror/shared, match: {status: {conditions: [{type: Ready, status: "False"}]}}}
