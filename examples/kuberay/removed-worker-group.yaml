# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, reconcilePods goes through the worker groups of the present
# spec (line 650). The pods of a group that has been taken out are looked at by nothing, and run on.
version: 2
description: The workers of a group that is taken out of the spec keep running.
knownFailure: same-as-fresh
controllers: [kuberay]
objects:
  - {module: github.com/ray-project/kuberay/ray-operator, file: config/crd/bases/ray.io_rayclusters.yaml}
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: demo}
      spec:
        headGroupSpec: {template: {spec: {containers: [{name: ray, image: 'rayproject/ray:2.46.0'}]}}}
        workerGroupSpecs:
          - groupName: small
            maxReplicas: 5
            minReplicas: 0
            replicas: 1
            template: {spec: {containers: [{name: ray, image: 'rayproject/ray:2.46.0'}]}}
  - settle
  - patch: {object: raycluster/demo, merge: {spec: {workerGroupSpecs: null}}}
checks:
  - same-as-fresh
settle: {judge: last}
