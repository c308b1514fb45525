version: 2
description: worker-c has two of four web pods, and the budget lets only one go at a time.
controllers:
  - {name: drain, config: {node: worker-c}}
objects:
  - file: data/shop-cluster.yaml
steps:
  - settle
  - expect: {object: node/worker-c, match: {spec: {unschedulable: true}}}
  - expect: {objects: pods, namespace: shop, match: {spec: {nodeName: worker-c}}, count: 1}
  - expect: {object: pod/logs-x874r, namespace: shop, match: {metadata: {deletionTimestamp: null}}}
  - expect: {object: deploy/web, namespace: shop, match: {status: {readyReplicas: 4}}}
invariants:
  - cordon-always-patched
  - name: three-web-pods-stay-ready
    always: >-
      list('pods').filter(p, p.metadata.name.startsWith('web-') && !has(p.metadata.deletionTimestamp) &&
        has(p.status.conditions) && p.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')).size() >= 3
