version: 2
description: The Site is no longer to be exposed.
controllers: [switched-off-stays]
objects:
  - file: ../crd/sites.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Site, metadata: {name: web}, spec: {image: "web:1", expose: true}}
  - settle
  - patch: {object: site/web, merge: {spec: {expose: false}}}
  - settle
  - expect: {object: service/web, absent: true}
