version: 2
description: A second zone opens. The descheduler spreads the ReplicaSet's pods over both, and spares the pods that nothing would replace.
controllers:
  - {name: descheduler, config: {policy: descheduler/data/policy.yaml}} # from the examples folder
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: east, labels: {topology.kubernetes.io/zone: east}}}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web}
    spec:
      replicas: 4
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "web:1"}]
          topologySpreadConstraints:
            - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: bare-1, labels: {app: bare}}
    spec: &bare
      containers: [{name: bare, image: "bare:1"}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: bare}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: bare-2, labels: {app: bare}}, spec: *bare}
steps:
  - expect: {objects: pods, match: {status: {phase: Running}}, count: 6, within: 1m}
  - apply: {apiVersion: v1, kind: Node, metadata: {name: west, labels: {topology.kubernetes.io/zone: west}}}
  - settle
  - expect: {objects: pods, selector: app=web, match: {spec: {nodeName: west}}, count: 2}
  - expect: {objects: pods, selector: app=bare, match: {spec: {nodeName: east}}, count: 2}
invariants:
  - non-evictable-never-evicted
