version: 2
description: A group of a leader and a worker is created, joined by a second, given a new image, and deleted.
controllers: [leaderworkerset]
objects:
  - {module: sigs.k8s.io/lws, file: config/crd/bases/leaderworkerset.x-k8s.io_leaderworkersets.yaml}
  - {module: sigs.k8s.io/lws, file: config/webhook/manifests.yaml}
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply:
      apiVersion: leaderworkerset.x-k8s.io/v1
      kind: LeaderWorkerSet
      metadata: {name: demo}
      spec:
        replicas: 1
        leaderWorkerTemplate:
          size: 2
          workerTemplate: {spec: {containers: [{name: model, image: "model:1"}]}}
  - expect: {object: leaderworkerset/demo, match: {status: {readyReplicas: 1}}, within: 5m}

  - patch: {object: leaderworkerset/demo, merge: {spec: {replicas: 2}}}
  - expect: {object: leaderworkerset/demo, match: {status: {readyReplicas: 2}}, within: 5m}

  - patch:
      object: leaderworkerset/demo
      json: [{op: replace, path: /spec/leaderWorkerTemplate/workerTemplate/spec/containers/0/image, value: "model:2"}]
  - expect: {objects: pods, match: {spec: {containers: [{image: "model:2"}]}, status: {phase: Running}}, count: 4, within: 10m}

  - delete: leaderworkerset/demo
  - expect: {objects: pods, count: 0, within: 5m}
