version: 2
description: A RayCluster is created, scaled up, loses a worker, and is deleted.
controllers: [kuberay]
objects:
  - {module: github.com/ray-project/kuberay/ray-operator, file: config/crd/bases/ray.io_rayclusters.yaml}
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: demo}
      spec:
        headGroupSpec:
          template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.46.0"}]}}
        workerGroupSpecs:
          - groupName: small
            replicas: 1
            minReplicas: 0
            maxReplicas: 5
            template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.46.0"}]}}
  - expect: {object: raycluster/demo, match: {status: {state: ready, readyWorkerReplicas: 1}}, within: 5m}
  - expect: {object: service/demo-head-svc, match: {spec: {selector: {ray.io/node-type: head}}}}

  - patch: {object: raycluster/demo, json: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 2}]}
  - expect: {object: raycluster/demo, match: {status: {readyWorkerReplicas: 2}}, within: 5m}

  - delete: {objects: pods, selector: ray.io/node-type=worker, count: 1, gracePeriod: 0s}
  - expect: {objects: pods, selector: ray.io/node-type=worker, match: {status: {phase: Running}}, count: 2, within: 5m}

  - delete: raycluster/demo
  - expect: {objects: pods, count: 0, within: 5m}
  - expect: {object: service/demo-head-svc, absent: true, within: 1m}
