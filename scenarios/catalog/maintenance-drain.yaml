# The controller cordons a node in memory, evicts its pods, and only then stores the cordon.
# If the unfinished drain is taken for a hard error, the cordon is thrown away, replacements
# land on the same node, and they are evicted for ever (sapcc/maintenance-controller, PR 387).
#
#   --set maintenance.defect=retry-by-identity     any unfinished drain loses the cordon
#   --set maintenance.defect=drain-error-is-hard   a refusal by a budget loses it
version: 2
description: A budget refuses an eviction; the cordon must be stored all the same.
controllers:
  - maintenance
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: nginx}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, labels: {app: db}}
    spec: {nodeName: a, containers: [{name: db, image: postgres}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: db}
    spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
steps:
  - settle
  - patch: {object: node/a, merge: {metadata: {labels: {drain: "true"}}}}
  - expect: {object: node/a, match: {spec: {unschedulable: true}}, within: 5m}
  - settle
  - expect: {object: pod/db, match: {metadata: {deletionTimestamp: null}}}
  - delete: pdb/db
  - expect: {objects: pods, match: {spec: {nodeName: a}}, count: 0, within: 5m}
  - patch: {object: node/a, merge: {metadata: {labels: {drain: null}}}}
  - expect: {objects: pods, selector: app=web, match: {spec: {nodeName: a}}, count: 1, within: 5m}
invariants:
  - cordon-always-patched
