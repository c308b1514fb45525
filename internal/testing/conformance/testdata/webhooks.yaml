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
    - {<<: *usual, name: who.example.com, clientConfig: {url: /who}, objectSelector: {matchLabels: {who: hook}}}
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
    - <<: *usual
      name: conditions.example.com
      clientConfig: {url: /refuse}
      objectSelector: {matchLabels: {conditions: hook}}
      matchConditions:
        - {name: marked, expression: "object.data.mark == 'x'"}
        - {name: named, expression: "request.name != 'spared' && (oldObject == null || oldObject.data.mark != 'old')"}
    - <<: *usual
      name: optional-conditions.example.com
      clientConfig: {url: /refuse}
      objectSelector: {matchLabels: {optional-conditions: hook}}
      failurePolicy: Ignore
      matchConditions: [{name: marked, expression: "object.data.mark == 'x'"}]
    - <<: *usual
      name: unless-allowed.example.com
      clientConfig: {url: /refuse}
      objectSelector: {matchLabels: {unless-allowed: hook}}
      matchConditions: [{name: weak, expression: "!authorizer.requestResource.check('break').allowed()"}]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: mutants.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {plural: mutants, kind: Mutant}
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: /rename}}}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: integer, maximum: 9}, old: {type: string, default: kept}}}
              status: &status {type: object, properties: {phase: {type: string}}}
      - name: v2
        served: true
        storage: false
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {amount: {type: integer}, new: {type: string, default: lost}}}
              status: *status
