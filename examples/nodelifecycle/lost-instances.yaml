version: 2
description: Two nodes go silent. The stopped one is tainted until it is back; the terminated one is deleted.
controllers:
  - name: nodelifecycle
    config: {instances: {healthy: running, stopped: stopped}}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: healthy}}
  - {apiVersion: v1, kind: Node, metadata: {name: stopped}}
  - {apiVersion: v1, kind: Node, metadata: {name: terminated}}
steps:
  - stopKubelet: {node: stopped, for: 30m}
  - stopKubelet: {node: terminated}
  - expect: {object: node/terminated, absent: true, within: 5m}
  - expect:
      object: node/stopped
      match: {spec: {taints: [{key: node.cloudprovider.kubernetes.io/shutdown}]}}
      within: 5m
  - settle
  - expect: {object: node/stopped, match: {spec: {taints: null}}}
invariants:
  - name: existing-instances-keep-their-nodes
    always: list('nodes').filter(n, n.metadata.name != 'terminated').size() == 2
