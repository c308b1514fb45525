version: 1
description: A StatefulSet's pod expires, and a minute later someone restarts it.
controllers: [late-eviction]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      serviceName: db
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: main, image: "db:1"}]}
steps:
  - settle
  - patch: {object: pod/db-0, merge: {metadata: {labels: {expired: "true"}}}}
  - wait: 1m
  - delete: pod/db-0
