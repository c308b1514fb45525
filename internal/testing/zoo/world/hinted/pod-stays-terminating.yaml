version: 2
description: The pod is deleted while it runs.
controllers: [pod-stays-terminating]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: queue}
    webhooks:
      - name: queue.field.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: kube-system, name: queue, path: /queue-pod}}
        rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: batch, labels: {field.example.com/queue: main}}, spec: {restartPolicy: Never, containers: [{name: main, image: "batch:1"}]}}
  - wait: 10s
  - delete: pod/batch
  - settle
  - expect: {object: pod/batch, absent: true}
pods:
  - {image: "batch:1", outcome: succeed, runFor: 1m}
