apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereadinessrules.readiness.node.x-k8s.io
spec:
  group: readiness.node.x-k8s.io
  scope: Cluster
  names: {kind: NodeReadinessRule, plural: nodereadinessrules, singular: nodereadinessrule, shortNames: [nrr]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [conditions, taint, nodeSelector, enforcementMode]
              x-kubernetes-validations:
                - rule: self.enforcementMode != 'bootstrap-only' || self.conditionPolicy != 'anyOf' && self.conditions.all(c, !has(c.defaultStatus))
                  message: bootstrap-only allows neither anyOf nor defaultStatus
              properties:
                conditions:
                  type: array
                  minItems: 1
                  maxItems: 32
                  items:
                    type: object
                    required: [type, requiredStatus]
                    properties:
                      type: {type: string}
                      requiredStatus: &status {type: string, enum: ["True", "False", Unknown]}
                      defaultStatus: *status
                conditionPolicy: {type: string, enum: [allOf, anyOf], default: allOf}
                enforcementMode: {type: string, enum: [continuous, bootstrap-only]}
                dryRun: {type: boolean}
                taint:
                  type: object
                  required: [key, effect]
                  properties:
                    key: {type: string, pattern: '^readiness\.k8s\.io/'}
                    value: {type: string}
                    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                nodeSelector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values: {type: array, items: {type: string}}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                appliedNodes: {type: array, items: {type: string}}
                failedNodes:
                  type: array
                  items:
                    type: object
                    required: [nodeName]
                    properties:
                      nodeName: {type: string, minLength: 1}
                      reason: {type: string}
                      message: {type: string}
                      lastEvaluationTime: {type: string, format: date-time}
                nodeEvaluations:
                  type: array
                  items:
                    type: object
                    required: [nodeName, conditionResults, taintStatus]
                    properties:
                      nodeName: {type: string, minLength: 1}
                      taintStatus: {type: string, enum: [Present, Absent]}
                      lastEvaluationTime: {type: string, format: date-time}
                      conditionResults:
                        type: array
                        items:
                          type: object
                          properties:
                            type: {type: string}
                            currentStatus: *status
                            requiredStatus: *status
                dryRunResults:
                  type: object
                  properties:
                    affectedNodes: {type: integer}
                    taintsToAdd: {type: integer}
                    taintsToRemove: {type: integer}
                    riskyOperations: {type: integer}
                    summary: {type: string}
