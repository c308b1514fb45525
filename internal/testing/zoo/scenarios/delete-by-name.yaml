version: 1
description: A StatefulSet's pod expires, and is replaced under the same name.
controllers: [delete-by-name]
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
