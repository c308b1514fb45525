# The node reconciler works on a snapshot of the rule, status included. If a failure gets
# into the snapshot and success does not clear it, it is written back for ever
# (kubernetes-sigs/node-readiness-controller, issue 376).
#
#   --set readiness.defect=failure-not-cleared   the failure enters the snapshot at a restart
#   --set readiness.defect=shared-snapshot       any one failure is enough
version: 2
description: A node whose taint once failed to change does not stay in failedNodes.
controllers:
  - readiness
objects:
  - file: crds/nodereadinessrules.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: workers}}}
steps:
  - fail: {call: {controller: readiness, reconciler: rule, verb: patch, resource: nodes}, code: 500}
  - apply:
      apiVersion: readiness.node.x-k8s.io/v1alpha1
      kind: NodeReadinessRule
      metadata: {name: network}
      spec:
        conditions: [{type: NetworkReady, requiredStatus: "True"}]
        taint: {key: readiness.k8s.io/network, effect: NoSchedule}
        nodeSelector: {matchLabels: {pool: workers}}
        enforcementMode: continuous
  - wait: 10s
  - crash: {controller: readiness}
  - expect: {object: node/a, match: {spec: {taints: [{key: readiness.k8s.io/network}]}}, within: 5m}
  - patch:
      object: node/a
      subresource: status
      json: [{op: add, path: /status/conditions/-, value: {type: NetworkReady, status: "True"}}]
  - expect: {object: node/a, match: {spec: {taints: null}}, within: 5m}
invariants:
  - stale-failures-cleared
