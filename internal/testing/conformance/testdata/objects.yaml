# The least that each kind needs, by resource. "create" and "put" start from these.
pods: {spec: {containers: [{name: c, image: "i:1"}]}}
podtemplates: {template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "i:1"}]}}}
replicationcontrollers: {spec: {template: *template}}
deployments.apps: &workload {spec: {selector: {matchLabels: {app: a}}, template: *template}}
replicasets.apps: *workload
statefulsets.apps: *workload
daemonsets.apps: *workload
controllerrevisions.apps: {revision: 1, data: {k: v}}
jobs.batch: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "i:1"}]}}}}
cronjobs.batch: {spec: {schedule: "0 * * * *", jobTemplate: *job}}
services: {spec: {ports: [{port: 80}]}}
persistentvolumeclaims: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
persistentvolumes: {spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: d.example.com, volumeHandle: h}}}
poddisruptionbudgets.policy: {spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}
horizontalpodautoscalers.autoscaling: {spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
ingresses.networking.k8s.io: {spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}}
ingressclasses.networking.k8s.io: {spec: {controller: example.com/c}}
endpointslices.discovery.k8s.io: {addressType: IPv4}
storageclasses.storage.k8s.io: {provisioner: example.com/p}
volumeattributesclasses.storage.k8s.io: {driverName: d, parameters: {k: v}}
volumeattachments.storage.k8s.io: {spec: {attacher: d, nodeName: node, source: {persistentVolumeName: v}}}
csistoragecapacities.storage.k8s.io: {storageClassName: c}
priorityclasses.scheduling.k8s.io: {value: 5}
runtimeclasses.node.k8s.io: {handler: h}
rolebindings.rbac.authorization.k8s.io: &binding {roleRef: {kind: ClusterRole, name: r}}
clusterrolebindings.rbac.authorization.k8s.io: *binding
events.events.k8s.io: {eventTime: "2020-01-01T00:00:00.000000Z", type: Normal, reason: R, action: A, reportingController: c, reportingInstance: i}
resourceclaims.resource.k8s.io: &claim {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c}}]}}}
resourceclaimtemplates.resource.k8s.io: {spec: *claim}
resourceslices.resource.k8s.io: {spec: {driver: d.example.com, nodeName: node, pool: {name: p, generation: 1, resourceSliceCount: 1}}}
validatingadmissionpolicies.admissionregistration.k8s.io:
  spec: {matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [x]}]}, validations: [{expression: "true"}]}
validatingadmissionpolicybindings.admissionregistration.k8s.io: {spec: {policyName: none, validationActions: [Warn]}}
prioritylevelconfigurations.flowcontrol.apiserver.k8s.io: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
widgets.example.com: {spec: {}}
customresourcedefinitions.apiextensions.k8s.io:
  spec:
    scope: Namespaced
    names: {plural: things, kind: Thing}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
