# Valid objects that use many fields, by "RESOURCE [topic]". Each is merged into the one in objects.yaml, and only what is here is spoiled.
pod basics:
  spec:
    restartPolicy: OnFailure
    serviceAccountName: s
    activeDeadlineSeconds: 100
    terminationGracePeriodSeconds: 10
    hostname: h
    subdomain: s
    nodeName: node
    schedulerName: s
    dnsPolicy: None
    dnsConfig: {nameservers: [192.0.2.1], searches: [example.com], options: [{name: ndots}]}
    hostAliases: [{ip: 192.0.2.2, hostnames: [a]}]
    readinessGates: [{conditionType: example.com/ready}]
    imagePullSecrets: [{name: s}]
    os: {name: linux}
    resourceClaims: [{name: r, resourceClaimName: r}]
    containers:
    - {name: c, image: i, imagePullPolicy: Never, terminationMessagePolicy: File, resources: {claims: [{name: r, request: q}]}, ports: [{name: p, containerPort: 80, hostPort: 8080, protocol: UDP}]}
pod probes:
  spec:
    containers:
    - name: c
      image: i
      livenessProbe: {httpGet: {path: /a, port: web, scheme: HTTPS, httpHeaders: [{name: A, value: b}]}, successThreshold: 1, periodSeconds: 5, terminationGracePeriodSeconds: 5}
      readinessProbe: {grpc: {port: 80}, initialDelaySeconds: 1, timeoutSeconds: 2, failureThreshold: 2}
      startupProbe: {tcpSocket: {port: 80}}
      lifecycle: {postStart: {exec: {command: [x]}}, preStop: {sleep: {seconds: 5}}}
    initContainers: [{name: s, image: i, restartPolicy: Always, readinessProbe: {exec: {command: [x]}}}]
pod environment:
  spec:
    containers:
    - name: c
      image: i
      env:
      - {name: A, value: a}
      - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['a']"}}}
      - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
      - {name: D, valueFrom: {secretKeyRef: {name: s, key: k}}}
      - {name: E, valueFrom: {configMapKeyRef: {name: s, key: k}}}
      envFrom: [{prefix: P, configMapRef: {name: m}}, {secretRef: {name: s}}]
pod resources:
  spec:
    resources: {limits: {cpu: "4", memory: 4Gi}, requests: {cpu: "2"}}
    containers:
    - name: c
      image: i
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      resources: {limits: {cpu: "1", memory: 1Gi, example.com/gpu: "1", hugepages-2Mi: 4Mi}, requests: {cpu: 500m, example.com/gpu: "1", ephemeral-storage: 1Gi}}
pod security:
  spec:
    hostUsers: false
    hostPID: false
    hostNetwork: false
    securityContext:
      {runAsUser: 1, runAsGroup: 1, fsGroup: 1, supplementalGroups: [1], fsGroupChangePolicy: Always, supplementalGroupsPolicy: Strict, seLinuxChangePolicy: Recursive,
       sysctls: [{name: net.core.somaxconn, value: "1"}], seccompProfile: {type: Localhost, localhostProfile: p}}
    containers:
    - {name: c, image: i, securityContext: {privileged: false, allowPrivilegeEscalation: false, procMount: Unmasked, runAsUser: 1, appArmorProfile: {type: Localhost, localhostProfile: p}}}
pod node placement:
  spec:
    schedulingGates: [{name: g}]
    nodeSelector: {k: v}
    tolerations: [{key: k, operator: Equal, value: v, effect: NoExecute, tolerationSeconds: 5}, {operator: Exists}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: k, operator: In, values: [v]}], matchFields: [{key: metadata.name, operator: In, values: [v]}]}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: k, operator: Gt, values: ["1"]}]}}]
pod pod placement:
  metadata: {labels: {app: a, rev: r}}
  spec:
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaces: [a], labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [rev]}]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: k, labelSelector: {}, namespaceSelector: {}, mismatchLabelKeys: [rev]}}]
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule, minDomains: 2, nodeTaintsPolicy: Honor, matchLabelKeys: [rev], labelSelector: {matchExpressions: [{key: app, operator: In, values: [a]}]}}
pod mounts:
  spec:
    containers:
    - name: c
      image: i
      volumeMounts: [{name: a, mountPath: /a, subPath: s, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: None}]
      volumeDevices: [{name: b, devicePath: /b}]
    volumes: [{name: a, emptyDir: {sizeLimit: 1Gi, medium: Memory}}, {name: b, persistentVolumeClaim: {claimName: c}}]
podtemplate volumes:
  template:
    spec:
      volumes:
      - {name: a, secret: {secretName: s, defaultMode: 256, items: [{key: k, path: p, mode: 256}]}}
      - {name: b, configMap: {name: m}}
      - {name: c, hostPath: {path: /a, type: Directory}}
      - {name: d, nfs: {server: s, path: /a}}
      - {name: e, csi: {driver: d, nodePublishSecretRef: {name: s}}}
      - {name: f, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
podtemplate projections:
  template:
    spec:
      volumes:
      - {name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.labels}}, {path: b, resourceFieldRef: {containerName: c, resource: limits.memory}}]}}
      - {name: b, projected: {sources: [{secret: {name: s, items: [{key: k, path: other}]}}, {configMap: {name: m, items: [{key: k, path: p}]}}, {serviceAccountToken: {path: t, expirationSeconds: 600}}]}}
pod status:
  spec: {restartPolicy: Never}
  status:
    {phase: Running, observedGeneration: 1, qosClass: BestEffort, nominatedNodeName: node, podIP: 192.0.2.1, podIPs: [{ip: 192.0.2.1}], hostIP: 192.0.2.2, hostIPs: [{ip: 192.0.2.2}],
     conditions: [{type: Ready, status: "True", observedGeneration: 1}], containerStatuses: [{name: c, restartCount: 1, state: {terminated: {exitCode: 1}}}]}
deploy:
  metadata: {annotations: {a: b}, labels: {a: b}}
  spec:
    {replicas: 2, minReadySeconds: 1, revisionHistoryLimit: 1, progressDeadlineSeconds: 60, paused: false, selector: {matchLabels: {app: a}},
     strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}, template: &template {metadata: {labels: {app: a}}, spec: {restartPolicy: Always, containers: [{name: c, image: i}]}}}
  status: {observedGeneration: 1, replicas: 3, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 1, unavailableReplicas: 1, collisionCount: 1}
rs:
  spec: {replicas: 2, minReadySeconds: 1, selector: {matchExpressions: [{key: app, operator: Exists}]}, template: *template}
  status: &counts {observedGeneration: 1, replicas: 3, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 1}
rc:
  spec: {replicas: 2, minReadySeconds: 1, selector: {app: a}, template: *template}
  status: *counts
ds:
  spec: {minReadySeconds: 1, revisionHistoryLimit: 1, selector: {matchLabels: {app: a}}, updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}, template: *template}
  status: {currentNumberScheduled: 1, numberMisscheduled: 1, desiredNumberScheduled: 1, numberReady: 1, numberAvailable: 1, collisionCount: 1}
sts:
  spec:
    {replicas: 2, serviceName: s, podManagementPolicy: Parallel, minReadySeconds: 1, revisionHistoryLimit: 1, ordinals: {start: 1}, selector: {matchLabels: {app: a}},
     updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1, maxUnavailable: 1}}, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete},
     template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Always, containers: [{name: c, image: i, volumeMounts: [{name: data, mountPath: /d}]}]}},
     volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  status: {replicas: 3, currentReplicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 1, collisionCount: 1}
controllerrevision: {revision: 2, data: {k: v}}
job plain:
  spec:
    {parallelism: 2, completions: 3, backoffLimit: 1, activeDeadlineSeconds: 9, ttlSecondsAfterFinished: 9, suspend: true, manualSelector: false, managedBy: example.com/m,
     podReplacementPolicy: Failed, template: {metadata: {labels: {a: b}}, spec: {restartPolicy: OnFailure, nodeSelector: {k: v}, containers: [{name: c, image: i}]}}}
  status: {active: 2, ready: 1, succeeded: 1, failed: 1, terminating: 1, startTime: "2020-01-01T00:00:00Z", uncountedTerminatedPods: {succeeded: [u], failed: [other]}}
job indexed:
  spec:
    {parallelism: 3, completions: 3, completionMode: Indexed, backoffLimitPerIndex: 1, maxFailedIndexes: 1, successPolicy: {rules: [{succeededIndexes: "0-1", succeededCount: 1}]},
     podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {containerName: c, operator: In, values: [1, 2]}}, {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}}
  status: {completedIndexes: "0", failedIndexes: "1-2", succeeded: 1}
job finished:
  spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}
  status: {active: 0, terminating: 0, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-02T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}
cronjob:
  spec:
    {schedule: "@daily", timeZone: Europe/Oslo, concurrencyPolicy: Forbid, suspend: true, startingDeadlineSeconds: 5, successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 2,
     jobTemplate: {spec: {completions: 1, manualSelector: false, template: {spec: {restartPolicy: Never}}}}}
svc headless:
  spec: {clusterIP: None, selector: {app: a}, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, internalTrafficPolicy: Local, trafficDistribution: PreferClose, sessionAffinity: ClientIP,
         sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}, ports: [{name: a, port: 80, targetPort: web, protocol: UDP, appProtocol: http}, {name: other, port: 81, targetPort: 82}]}
svc balanced:
  spec: {type: LoadBalancer, externalIPs: [192.0.2.1], loadBalancerSourceRanges: [192.0.2.0/24], loadBalancerClass: example.com/c, externalTrafficPolicy: Cluster, allocateLoadBalancerNodePorts: false}
  status: {loadBalancer: {ingress: [{ip: 192.0.2.1, ipMode: Proxy}, {hostname: example.com}]}}
svc alias: {spec: {type: ExternalName, externalName: example.com.}}
pvc pending:
  spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}, storageClassName: c, volumeName: v, volumeMode: Block, volumeAttributesClassName: a,
         selector: {matchLabels: {a: b}}, dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s}}
pvc bound:
  spec: {resources: {requests: {storage: 2Gi}}, volumeAttributesClassName: a, dataSourceRef: {apiGroup: example.com, kind: Source, name: s}}
  status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, allocatedResources: {storage: 1Gi}, allocatedResourceStatuses: {storage: NodeResizePending}, currentVolumeAttributesClassName: a}
pv csi:
  spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, storageClassName: c, volumeMode: Block, volumeAttributesClassName: a, claimRef: {namespace: a, name: b},
         csi: {driver: d, volumeHandle: h, nodeStageSecretRef: {name: s, namespace: a}, controllerExpandSecretRef: {name: s, namespace: a}}}
  status: {phase: Bound}
pv local:
  spec: {csi: null, local: {path: /a}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Exists}]}]}}}
sc: {provisioner: example.com/p, parameters: {k: v}, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer, allowVolumeExpansion: true, mountOptions: [a], allowedTopologies: [{matchLabelExpressions: [{key: k, values: [v]}]}]}
vac: {driverName: d, parameters: {k: v}}
csidriver: {spec: {attachRequired: false, podInfoOnMount: true, storageCapacity: true, fsGroupPolicy: File, volumeLifecycleModes: [Ephemeral]}}
cm: {immutable: true, data: {k: v}, binaryData: {b: eHl6}}
secret tls: {type: kubernetes.io/tls, immutable: false, stringData: {tls.crt: c, tls.key: k}}
secret registry: {type: kubernetes.io/dockerconfigjson, immutable: true, stringData: {.dockerconfigjson: "{}"}}
secret token: {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: a}}}
sa: {automountServiceAccountToken: true, secrets: [{name: s, kind: Secret}], imagePullSecrets: [{name: s}]}
pdb:
  spec: {minAvailable: null, maxUnavailable: 10%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: a}}}
  status: {observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1,
           conditions: [{type: DisruptionAllowed, status: "True", reason: SufficientPods, lastTransitionTime: "2020-01-01T00:00:00Z"}]}
lease: {spec: {holderIdentity: a, leaseDurationSeconds: 15, leaseTransitions: 1, renewTime: "2020-01-01T00:00:00.000001Z", strategy: OldestEmulationVersion}}
node:
  spec: {podCIDR: 192.0.2.0/24, podCIDRs: [192.0.2.0/24], providerID: p, unschedulable: true, taints: [{key: k, value: v, effect: NoExecute}]}
  status: {capacity: {cpu: "2", pods: "10"}, allocatable: {cpu: "1"}, addresses: [{type: InternalIP, address: 192.0.2.1}], conditions: [{type: Ready, status: "True"}]}
ns: {spec: {finalizers: [example.com/f]}, status: {phase: Active}}
pc: {value: 5, preemptionPolicy: Never, description: d}
runtimeclass: {handler: h, overhead: {podFixed: {cpu: "1"}}, scheduling: {nodeSelector: {k: v}, tolerations: [{key: k, operator: Exists}]}}
quota: {spec: {hard: {pods: "1", requests.cpu: "1", count/jobs.batch: "1"}, scopes: [NotTerminating]}, status: {used: {pods: "1"}}}
limits: {spec: {limits: [{type: Container, min: {cpu: "1"}, max: {cpu: "4"}, default: {cpu: "3"}, defaultRequest: {cpu: "2"}}]}}
role: {rules: [{verbs: [get], apiGroups: [""], resources: [pods], resourceNames: [a]}]}
clusterrole: {rules: [{verbs: [get], nonResourceURLs: [/a]}], aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
rolebinding: {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}, subjects: [{kind: User, name: u, apiGroup: rbac.authorization.k8s.io}, {kind: ServiceAccount, name: s, apiGroup: ""}]}
clusterrolebinding: {roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, name: s, namespace: a}]}
ing:
  spec:
    {ingressClassName: c, defaultBackend: {service: null, resource: {apiGroup: example.com, kind: K, name: r}}, tls: [{hosts: ["*.example.com"], secretName: s}],
     rules: [{host: example.com, http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}, {pathType: ImplementationSpecific, backend: {service: {name: s, port: {name: p}}}}]}}]}
  status: {loadBalancer: {ingress: [{ip: 192.0.2.1, hostname: example.com}]}}
ingressclass: {spec: {controller: example.com/c, parameters: {kind: K, name: p, scope: Namespace, namespace: a}}}
netpol:
  spec:
    {podSelector: {matchLabels: {a: b}}, policyTypes: [Ingress, Egress], ingress: [{ports: [{port: 80, endPort: 90, protocol: UDP}], from: [{namespaceSelector: {matchLabels: {a: b}}}]}],
     egress: [{ports: [{port: web}], to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/28]}}]}]}
ep: {subsets: [{addresses: [{ip: 192.0.2.2, hostname: h, nodeName: node}], notReadyAddresses: [{ip: 192.0.2.1}], ports: [{name: b, port: 80, protocol: UDP, appProtocol: http}]}]}
endpointslice: {metadata: {labels: {a: b}}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1], hostname: h, nodeName: node, conditions: {ready: true}}], ports: [{name: a, port: 80, protocol: UDP}]}
hpa limits:
  spec:
    {minReplicas: 2, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a},
     behavior: {scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}}
  status: {currentReplicas: 1, desiredReplicas: 1}
hpa metrics:
  spec:
    metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
    - {type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: AverageValue, averageValue: "1"}}}
    - {type: Pods, pods: {metric: {name: m}, target: {type: AverageValue, averageValue: "1"}}}
    - {type: Object, object: {describedObject: {kind: K, name: o}, metric: {name: m}, target: {type: Value, value: "1"}}}
    - {type: External, external: {metric: {name: m}, target: {type: Value, value: "1"}}}
event: {involvedObject: {kind: Pod, name: a, namespace: $ns}, reason: R, message: m, type: Normal, count: 1, source: {component: c}}
events.events.k8s.io:
  {regarding: {kind: Pod, name: a, namespace: $ns}, eventTime: "2020-01-01T00:00:00.000000Z", type: Warning, reason: R, action: A, note: m, reportingController: c, reportingInstance: i,
   deprecatedCount: 0, series: {count: 2, lastObservedTime: "2020-01-01T00:00:01.000000Z"}}
validatingwebhookconfiguration:
  webhooks:
  - {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Ignore, matchPolicy: Exact, timeoutSeconds: 5, objectSelector: {matchLabels: {a: b}},
     clientConfig: {service: {namespace: a, name: s, path: /a, port: 8443}}, rules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: ["*"], resources: [x], scope: Cluster}]}
mutatingwebhookconfiguration:
  webhooks: [{name: a.example.com, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1], reinvocationPolicy: IfNeeded, clientConfig: {url: "https://hook.invalid/a"}}]
widget:
  spec: {replicas: 2, color: red, id: x, min: 1, max: 2, ratio: 1.5, when: "2020-01-01T00:00:00Z", size: 1, limits: {a: 1}, args: [a, b, c], tags: [a], ports: [{name: a, port: 1}],
         inner: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
  status: {replicas: 1, selector: a=b}
cm metadata:
  metadata:
    {labels: {a: b}, annotations: {a: b}, finalizers: [example.com/f], ownerReferences: [{apiVersion: v1, kind: Pod, name: o, uid: u, controller: true}]}
