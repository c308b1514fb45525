# The custom kinds that every case can use.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {plural: widgets, kind: Widget}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}}
      selectableFields: [{jsonPath: .spec.color}]
      additionalPrinterColumns: [{name: Color, type: string, jsonPath: .spec.color}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
              - {rule: "!has(self.min) || !has(self.max) || self.min <= self.max", message: min is above max}
              properties:
                replicas: {type: integer, default: 1, minimum: 0, maximum: 10}
                color: {type: string, enum: [red, green]}
                id: {type: string, maxLength: 8, pattern: "^[a-z]+$", x-kubernetes-validations: [{rule: self == oldSelf, message: id is immutable}]}
                min: {type: integer}
                max: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, reason: FieldValueForbidden}]}
                ratio: {type: number}
                when: {type: string, format: date-time}
                size: {x-kubernetes-int-or-string: true}
                maybe: {type: string, nullable: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                limits: {type: object, additionalProperties: {type: integer}}
                args: {type: array, maxItems: 3, items: {type: string}}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, port: {type: integer, default: 80}}}
            status:
              type: object
              properties: {replicas: {type: integer}, selector: {type: string}, phase: {type: string}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {plural: gadgets, kind: Gadget}
    versions:
    - {name: v1, served: true, storage: true, schema: &anything {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - name: v2
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: integer}, mode: {type: string, default: fast}}}}}}
    - {name: v3, served: false, storage: false, schema: *anything}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: planets.example.com}
  spec:
    group: example.com
    scope: Cluster
    names: {plural: planets, kind: Planet}
    versions: [{name: v1, served: true, storage: true, schema: *anything}]
