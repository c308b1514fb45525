# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, reconcileHeadService (line 435) returns as soon as it finds the
# Service, so a later change to what the Service is made from never reaches it.
version: 2
description: A change to headServiceAnnotations never reaches the head Service.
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
  - settle
  - patch: {object: raycluster/demo, merge: {spec: {headServiceAnnotations: {other: other}}}}
checks:
  - same-as-fresh
settle: {judge: last}
