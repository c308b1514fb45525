version: 2
description: A Mirror copies a ConfigMap, until it is deleted.
controllers: [silent-error-loop]
objects:
  - file: ../crd/mirrors.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: info}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Mirror, metadata: {name: shared}, spec: {source: settings}}
  - settle
  - expect: {object: configmap/shared-copy, match: {data: {level: info}}}
  - expect: {object: mirror/shared, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: mirror/shared
  - settle
  - expect: {object: mirror/shared, absent: true}
  - expect: {object: configmap/shared-copy, absent: true}
