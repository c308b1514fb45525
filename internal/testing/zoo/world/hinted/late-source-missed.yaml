version: 2
description: The ConfigMap arrives after the Mirror.
controllers: [late-source-missed]
objects:
  - file: ../crd/mirrors.yaml
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Mirror, metadata: {name: shared}, spec: {source: settings}}
  - settle
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: info}}
  - settle
  - expect: {object: configmap/shared-copy, match: {data: {level: info}}}
