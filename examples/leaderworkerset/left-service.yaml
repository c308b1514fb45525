# A bug in LeaderWorkerSet v0.10.0, which explore found around rollout.yaml.
#
# In pkg/controllers/leaderworkerset_controller.go, reconcileHeadlessServices creates the Service that the groups
# share (line 215), and does nothing under the other policy. Nothing deletes it.
version: 2
description: When each group gets a subdomain of its own, the shared Service stays.
knownFailure: same-as-fresh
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
        leaderWorkerTemplate:
          size: 2
          workerTemplate: {spec: {containers: [{name: model, image: "model:1"}]}}
  - settle
  - patch: {object: leaderworkerset/demo, merge: {spec: {networkConfig: {subdomainPolicy: UniquePerReplica}}}}
checks:
  - same-as-fresh
settle: {judge: last}
