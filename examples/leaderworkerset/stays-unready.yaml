# A bug in LeaderWorkerSet v0.10.0, which explore found around rollout.yaml and shrank to this.
#
# In pkg/controllers/leaderworkerset_controller.go, updateConditions counts the ready groups from the pod cache, but
# SetupWithManager watches no pods. If that cache is behind at the StatefulSets' last event, nothing counts again.
version: 2
description: A pod cache that is behind leaves a LeaderWorkerSet unready, although all of its pods are ready.
knownFailure: expect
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
  - settle
  - expect: {object: leaderworkerset/demo, match: {status: {readyReplicas: 1}}}
schedule:
  - hold: {watch: {controller: leaderworkerset, resource: pods, nth: 2}, for: 10s}
