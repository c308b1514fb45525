# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, the autoscaler's RoleBinding is reconciled only while autoscaling
# is on (line 1753). Nothing deletes it afterwards, so the head keeps its rights over pods.
version: 2
description: With autoscaling switched off again, its RoleBinding stays.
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
        enableInTreeAutoscaling: true
        headGroupSpec: {template: {spec: {containers: [{name: ray, image: 'rayproject/ray:2.46.0'}]}}}
  - settle
  - patch: {object: raycluster/demo, merge: {spec: {enableInTreeAutoscaling: false}}}
checks:
  - same-as-fresh
settle: {judge: last}
