# A pod whose claim does not exist is unschedulable. Calling that an error raised false
# alarms (Kubernetes, issue 102305); the first fix then hid real errors too (PR 102465).
#
#   --set volumezone.defect=missing-is-error         a missing claim is an error
#   --set volumezone.defect=error-is-unschedulable   a failed lookup is not
version: 2
description: A pod waits for its claim, survives a failed lookup, and goes to its volume's zone.
controllers:
  - volumezone
standIns: {scheduler: false}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: east}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b, labels: {topology.kubernetes.io/zone: west}}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk, labels: {topology.kubernetes.io/zone: west}}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      csi: {driver: disks.example.com, volumeHandle: disk}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: db}
      spec:
        containers: [{name: db, image: postgres}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  - expect:
      object: pod/db
      match: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}
      within: 1m
  - fail: {call: {controller: volumezone, verb: get, resource: persistentvolumes}, code: 500}
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect: {object: pod/db, match: {spec: {nodeName: b}}, within: 1m}
invariants:
  - missing-volume-is-unschedulable
