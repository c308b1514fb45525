version: 2
description: While the cloud cannot say whether an instance exists, its node must stay.
controllers: [nodelifecycle]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: terminated}}
steps:
  - fail: {call: {service: cloud, verb: get}, code: 503, times: 10}
  - stopKubelet: {node: terminated}
  - wait: 10m
  - expect: {objects: nodes, count: 1}
  - expect: {object: node/terminated, absent: true, within: 5m}
