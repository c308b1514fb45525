# A bug in LeaderWorkerSet v0.10.0, which explore found around rollout.yaml.
#
# In pkg/webhooks/leaderworkerset_webhook.go, validateUpdateSubGroupPolicy reads subGroupSize through a pointer
# (line 245). The CRD neither requires that field nor gives it a default.
version: 2
description: A subGroupPolicy with no size makes the validating webhook panic.
knownFailure: no-panic
controllers: [leaderworkerset]
objects:
  - {module: sigs.k8s.io/lws, file: config/crd/bases/leaderworkerset.x-k8s.io_leaderworkersets.yaml}
  - {module: sigs.k8s.io/lws, file: config/webhook/manifests.yaml}
steps:
  - apply:
      apiVersion: leaderworkerset.x-k8s.io/v1
      kind: LeaderWorkerSet
      metadata: {name: demo}
      spec:
        leaderWorkerTemplate:
          size: 2
          subGroupPolicy: {}
          workerTemplate: {spec: {containers: [{name: model, image: "model:1"}]}}
