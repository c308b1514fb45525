# Three bare pods in one zone and one in the other break their spread, but nothing would
# replace a bare pod, so none may be evicted. The descheduler once evicted first and
# checked afterwards (kubernetes-sigs/descheduler, PR 484).
#
#   --set descheduler.defect=evict-before-check
version: 2
description: Skewed bare pods are left alone, until one is marked as evictable.
controllers:
  - descheduler
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: east}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b, labels: {topology.kubernetes.io/zone: west}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-1, labels: {app: web}}
    spec: &east
      nodeName: a
      containers: [{name: web, image: nginx}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-2, labels: {app: web}}, spec: *east}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-3, labels: {app: web}}, spec: *east}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-4, labels: {app: web}}, spec: {<<: *east, nodeName: b}}
steps:
  - settle
  - expect: {objects: pods, selector: app=web, count: 4}
  - patch: {object: pod/web-1, merge: {metadata: {annotations: {descheduler.alpha.kubernetes.io/evict: ""}}}}
  - expect: {object: pod/web-1, absent: true, within: 10m}
invariants:
  - non-evictable-never-evicted
