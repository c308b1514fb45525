version: 1
controllers: [c]
steps:
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a}}
  - patch: {object: node/a, merge: {spec: {unschedulable: true}}}
  - wait: 1s
  - settle
  - expect: {object: node/a}
  - fail: {call: {verb: get}, code: 500}
  - loseReply: {call: {verb: create}}
  - delay: {call: {verb: get}, for: 1s}
  - crash: {controller: c}
  - lag: {controller: c, for: 1s}
  - expireWatch: {controller: c}
  - stopKubelet: {node: a}
  - interleave: {before: {verb: get}, steps: [{wait: 1s}]}
  - delete: node/a
  - outage: {for: 1s}
  - reorder: {controller: c}
