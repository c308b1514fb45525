apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, namespace: default, creationTimestamp: "2031-01-01T00:00:00Z", resourceVersion: "7"}
    spec: {nodeName: a, containers: [{name: db, image: "db:1"}]}
    status: {phase: Running, containerStatuses: [{name: db, ready: true, state: {running: {}}}]}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget, shortNames: [wg]}
      versions:
        - name: v1
          served: true
          storage: true
          additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, properties: {size: {type: integer, description: How many it holds.}}}
