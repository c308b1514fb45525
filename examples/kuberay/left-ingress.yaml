# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, reconcileIngress returns at once if the Ingress is not
# enabled (line 360). Nothing deletes it, so the dashboard stays exposed.
version: 2
description: With the Ingress switched off again, it stays.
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
        headGroupSpec:
          enableIngress: true
          template: {spec: {containers: [{name: ray, image: 'rayproject/ray:2.46.0'}]}}
  - settle
  - patch: {object: raycluster/demo, merge: {spec: {headGroupSpec: {enableIngress: false}}}}
checks:
  - same-as-fresh
settle: {judge: last}
