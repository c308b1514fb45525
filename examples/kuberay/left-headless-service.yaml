# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, reconcileHeadlessService (line 516) acts only while some
# worker group has several hosts. Nothing deletes the Service afterwards.
version: 2
description: With no group of several hosts left, their Service stays.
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
          - {groupName: small, replicas: 0, minReplicas: 0, maxReplicas: 5, numOfHosts: 2, template: {spec: {containers: [{name: ray, image: 'rayproject/ray:2.46.0'}]}}}
  - settle
  - patch: {object: raycluster/demo, json: [{op: replace, path: /spec/workerGroupSpecs/0/numOfHosts, value: 1}]}
checks:
  - same-as-fresh
settle: {judge: last}
