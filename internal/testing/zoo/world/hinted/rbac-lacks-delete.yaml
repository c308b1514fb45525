version: 2
description: The simulator has no authorization, so an invariant holds each call to the ClusterRole.
controllers: [rbac-lacks-delete]
objects:
  - file: ../crd/experiments.yaml
  - file: ../rbac/rbac-lacks-delete.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Experiment, metadata: {name: trial}, spec: {image: "web:2", durationSeconds: 600}}
invariants:
  - name: calls-are-permitted
    always: >-
      cel.bind(plural, call.resource.split('.')[0],
        cel.bind(group, call.resource == plural ? '' : call.resource.substring(size(plural) + 1),
          call.resource == '' || get('clusterroles', 'rbac-lacks-delete').rules.exists(r,
            call.verb in r.verbs && group in r.apiGroups &&
            (call.subresource == '' ? plural : plural + '/' + call.subresource) in r.resources)))
