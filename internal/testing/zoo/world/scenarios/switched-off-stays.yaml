version: 2
description: A Site is exposed, takes a new image, and is deleted.
controllers: [switched-off-stays]
objects:
  - file: ../crd/sites.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Site, metadata: {name: web}, spec: {image: "web:1", expose: true}}
  - settle
  - expect: {object: service/web, match: {spec: {ports: [{port: 80}]}}}
  - patch: {object: site/web, merge: {spec: {image: "web:2"}}}
  - settle
  - expect: {object: site/web, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: site/web
  - settle
  - expect: {object: site/web, absent: true}
  - expect: {object: service/web, absent: true}
