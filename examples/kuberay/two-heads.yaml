# A bug in KubeRay v1.5.0, which explore found around lifecycle.yaml and shrank to this.
#
# In controllers/ray/raycluster_controller.go, createHeadPod records that it expects a pod only after Create
# has succeeded (line 1179), and the pod has a generated name. If the reply is lost, a reconcile that runs
# before the cache shows the pod finds no head (line 621) and creates another. From then on every reconcile
# stops at "2 head pods found" (line 646), ahead of the workers, until someone deletes one.
#
# With ENABLE_DETERMINISTIC_HEAD_POD_NAME=true the second create is refused, and the cluster recovers.
version: 2
description: One lost reply and a cache 10 ms behind leave a RayCluster with two head pods for good.
knownFailure: same-outcome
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
          template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.46.0"}]}}
checks:
  - same-outcome
schedule:
  - hold: {watch: {controller: kuberay, resource: pods}, for: 10ms}
  - loseReply: {call: {controller: kuberay, verb: create, resource: pods}}
