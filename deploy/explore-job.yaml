# A search on eight pods. The image holds your own simrun, built with cli.Main, and its scenarios.
# Each pod leaves its failures in a folder of its own on the claim.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reconsim-failures
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: reconsim-explore
spec:
  completionMode: Indexed
  completions: 8 # the N of --shard job/N
  parallelism: 8
  backoffLimitPerIndex: 1
  podFailurePolicy:
    rules:
      # A verdict would only be repeated. It fails its own shard, and the others go on.
      - action: FailIndex
        onExitCodes: {containerName: explore, operator: In, values: [1, 2, 4]}
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false # the cluster under test is simulated
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: explore
          image: my-simrun:latest
          command: [/simrun]
          args: [explore, /scenarios, --shard, job/8, --seed, "1", --runs, "50000", --workers, "4", --out, /failures/$(SHARD)]
          env:
            - name: SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: failures, mountPath: /failures}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: failures
          persistentVolumeClaim: {claimName: reconsim-failures}
        - name: scratch
          emptyDir: {}
