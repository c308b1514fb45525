# The keys that came with format 2. Every later release must open this file as it is.
version: 2
name: format-2
controllers:
  - {name: web, serviceAccount: web-system/manager, webhookService: web-system/webhooks}
  - {name: helper, roles: [reader]}
authorization: {ownerReferences: true, storeDefaultRoles: true}
pods:
  - {image: "web:0", outcome: imagePullBackOff}
settle: {judge: last}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - expect: {name: made, object: configmap/a}
  - delete: {object: configmap/a, wait: true}
sameEndAs:
  - settle
checks:
  - {name: honest-status, level: violation}
  - {name: same-outcome, waive: [{object: configmap/a, cause: missing}]}
explore:
  also: [staleList]
  fields:
    - {path: spec.size, values: [1, 3]}
    - {path: metadata.name, pin: true}
knownFailure: made
