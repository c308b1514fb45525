# Each webhook sees only the objects that have its label. The handlers are in webhook_test.go.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: conformance}
  webhooks:
    - name: again.example.com
      clientConfig: {url: /again}
      objectSelector: {matchLabels: {again: hook}}
      reinvocationPolicy: IfNeeded
      <<: &usual
        sideEffects: None
        admissionReviewVersions: [v1]
        timeoutSeconds: 30
        rules: [{apiGroups: ["", apps, example.com], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: ["*", pods/status, pods/eviction]}]
    - {<<: *usual, name: patch.example.com, clientConfig: {url: /patch}, objectSelector: {matchLabels: {patch: hook}}}
    - {<<: *usual, name: note.example.com, clientConfig: {url: /note}, objectSelector: {matchLabels: {note: hook}}}
    - {<<: *usual, name: mutator-fails.example.com, clientConfig: {url: /fail}, objectSelector: {matchLabels: {mutator-fails: hook}}}
    - {<<: *usual, name: mutator-may-fail.example.com, clientConfig: {url: /fail}, objectSelector: {matchLabels: {may-fail: hook}}, failurePolicy: Ignore}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: conformance}
  webhooks:
    - {<<: *usual, name: validator-fails.example.com, clientConfig: {url: /fail}, objectSelector: {matchLabels: {validator-fails: hook}}}
    - {<<: *usual, name: validator-may-fail.example.com, clientConfig: {url: /fail}, objectSelector: {matchLabels: {may-fail: hook}}, failurePolicy: Ignore}
    - {<<: *usual, name: refuse.example.com, clientConfig: {url: /refuse}, objectSelector: {matchLabels: {refuse: hook}}}
    - name: keep.example.com
      clientConfig: {url: /refuse}
      objectSelector: {matchLabels: {keep: hook}}
      sideEffects: None
      admissionReviewVersions: [v1]
      timeoutSeconds: 30
      rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: ["*"]}]
