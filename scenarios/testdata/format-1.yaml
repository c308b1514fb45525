# Every later release must open this file, whole. It uses each key of format 1. Never edit it.
version: 1
name: format-1
description: Every key, once.
controllers:
  - plain
  - {name: web, config: {retry: {limit: 3}}}
standIns: {scheduler: false}
pods:
  - {selector: app=web, image: "web:1", namespace: shop, startAfter: 1m, stopAfter: 20s, outcome: fail, runFor: 5m}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - settle
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: v}}
  - patch: {object: node/a, merge: {metadata: {labels: {drain: "true"}}}}
  - patch: {object: pod/p, namespace: shop, subresource: status, json: [{op: remove, path: /status/phase}]}
  - delete: cm/c
  - delete: {object: pod/p, namespace: shop, gracePeriod: 10s, propagation: Foreground}
  - delete: {objects: pods, selector: app=web, count: 1}
  - wait: 30s
  - expect: {object: node/a, match: {spec: {unschedulable: true, taints: null}}, within: 5m}
  - expect: {object: pod/p, namespace: shop, absent: true}
  - expect: {objects: pods, selector: app=web, count: 0}
  - expect: {cel: "size(list('nodes')) == 1"}
  - fail: {call: {controller: web, reconciler: pod, verb: patch, resource: pods, subresource: status, namespace: shop, name: p, nth: 2}, code: 429, retryAfter: 10s, times: 2}
  - loseReply: {call: {service: cloud, verb: create}, times: 3}
  - delay: {call: {verb: update}, for: 2s}
  - crash: {controller: web, after: {verb: create}, downFor: 1m}
  - lag: {controller: web, resource: pods, for: 1m}
  - expireWatch: {controller: web, resource: pods}
  - stopKubelet: {node: a, for: 10m}
  - interleave: {before: {verb: delete}, steps: [{wait: 1s}]}
invariants:
  - cordon-always-patched
  - {name: non-evictable-never-evicted, with: {controller: web}, allowIdle: true}
  - {name: up, always: "true"}
  - {name: not-down, never: "false"}
  - {name: done, eventually: "true"}
  - {name: answers, after: "true", then: "true", within: 1m}
  - {name: calm, calls: {verb: update}, atMost: 10, per: 1m}
  - {name: alive, calls: {verb: update}, atLeast: 1}
checks:
  - same-outcome
  - {name: no-panic, "off": true}
  - {name: converges, waive: [{controller: web, object: pod/web-*, namespace: shop, field: status.attempts}]}
start: 2030-01-02T03:04:05Z
seed: 7
schedule:
  - hold: {call: {verb: get}, for: 10ms}
  - hold: {watch: {controller: web, resource: pods, nth: 3}, for: 5s, relist: true}
  - hold: {reconcile: {controller: web, reconciler: pod, key: shop/p, nth: 1}, for: 1s, every: true}
  - hold: {standIn: {name: kubelet, nth: 2}, for: 1s}
  - fail: {call: {verb: get}, code: 500}
  - loseReply: {call: {verb: create}}
  - crash: {controller: web, after: {verb: create}}
  - interleave: {before: {verb: patch}, steps: [{delete: pod/p}]}
  - shuffle: 9
settle: {quiet: 30m, within: 12h, heartbeats: [{resource: nodes, field: status.beat}]}
limits: {steps: 1000, calls: 100, callsPerReconcile: 10, time: 48h}
explore: {only: [fail, crash], skip: [lag], controllers: [web], resources: [pods], codes: [500], durations: [1s], maxFaults: 2}
managedFields: true
generated: true
knownFailure: up
golden: format-1.golden
