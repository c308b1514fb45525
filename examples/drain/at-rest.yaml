version: 2
description: A dump of a settled cluster stays as it is. The stand-ins create and delete no pod.
objects:
  - file: data/shop-cluster.yaml
steps:
  - settle
invariants:
  - name: the-same-seven-pods
    always: >-
      list('pods').size() == 7 &&
      list('pods').all(p, !has(p.metadata.deletionTimestamp) && p.metadata.creationTimestamp < '2026-12-25T11:00:09Z')
