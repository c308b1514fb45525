version: 2
description: The cluster has a webhook that adds resource requests.
controllers: [webhook-loop, request-defaulter]
objects:
  - file: ../crd/tasks.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: defaults}
    webhooks:
      - name: defaults.field.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: kube-system, name: defaults, path: /default-requests}}
        rules: [{apiGroups: ["batch"], apiVersions: [v1], resources: [jobs], operations: [CREATE]}]
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Task, metadata: {name: unpack}, spec: {image: "unpack:1"}}
pods:
  - {selector: job-name=unpack, outcome: succeed, runFor: 30s}
