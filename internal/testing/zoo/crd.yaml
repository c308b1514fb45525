apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.zoo.reconsim.io}
spec:
  group: zoo.reconsim.io
  scope: Namespaced
  names: {kind: App, plural: apps}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            # An app's name is also that of a Service, and the value of a label.
            metadata: {type: object, properties: {name: {type: string, maxLength: 40, pattern: "^[a-z][-a-z0-9]*$"}}}
