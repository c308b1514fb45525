package standin_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	held     = "metadata: {finalizers: [example.com/hold]}"
	released = "metadata: {finalizers: null}"
)

func requests(cpu string) string {
	return "containers: [{name: c, image: v1, resources: {requests: {cpu: '" + cpu + "'}}}]"
}

func listens(list, fields string, port int) string {
	return fmt.Sprintf("spec: {%s: [{%s, image: v1, ports: [{containerPort: 80, hostPort: %d}]}]}", list, fields, port)
}

func affinity(kind, app, key string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", labelSelector: {matchLabels: {app: " + app + "}}}]}}"
}

func spreadOverZones(app string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: " + app + "}}}]"
}

var clusterHistories = map[string]func(*world){
	"budget-arithmetic": func(w *world) {
		w.nodes("a")
		// Each budget has pods of its own: of several that select a pod, the real controller keeps only one up to date.
		for _, b := range []struct{ name, spec string }{
			{"min-number", "minAvailable: 2"}, {"min-percent", "minAvailable: 50%"}, {"min-too-many", "minAvailable: 9"}, {"neither", ""},
			{"max-number", "maxUnavailable: 1"}, {"max-percent", "maxUnavailable: 40%"}, {"max-too-many", "maxUnavailable: 7"},
		} {
			w.create(workload("Deployment", b.name, replicas(3), image(b.name)), budget(b.name, b.name, b.spec))
		}
		w.create(pod("unready", "min-number", in("spec", runs("never-ready"))), budget("no-pods", "none", "minAvailable: 0"), budget("no-selector", "none", "minAvailable: 1, selector: null"))
		w.settle()
		w.patch("deploy/min-percent", replicas(1))
		w.patch("deploy/max-number", image("never-ready"))
	},
	"budget-selects-all": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "db", replicas(2)), workload("ReplicaSet", "web", replicas(2)), pod("bare", "x"),
			budget("all", "none", "maxUnavailable: 25%, selector: {matchLabels: null}"))
	},
	"budget-without-scale": func(w *world) {
		w.nodes("a")
		w.create(pod("bare", "bare"), workload("DaemonSet", "logs"))
		w.settle()
		w.create(budget("bare-max", "bare", "maxUnavailable: 1"), budget("bare-percent", "bare", "minAvailable: 0%"), budget("bare-min", "bare", "minAvailable: 0"),
			budget("logs-max", "logs", "maxUnavailable: 1"), budget("logs-min", "logs", "minAvailable: 0"))
	},
	"budget-is-spent": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "db", replicas(3), "spec: {template: {"+held+"}}"), budget("db", "db", "maxUnavailable: 1"))
		w.settle()
		w.check(w.evict(w.name, "db-1"))
		w.settle()
		if w.evict(w.name, "db-2") == nil {
			w.Error("a second eviction was granted")
		}
		w.patch("pod/db-1", released)
	},
	"scheduler-minds-room": func(w *world) {
		w.nodes("a")
		w.create(pod("first", "x", in("spec", requests("3"))), pod("port", "x", listens("containers", "name: c", 80)),
			pod("init", "x", listens("initContainers", "name: i", 81)), pod("sidecar", "x", listens("initContainers", "name: i, restartPolicy: Always", 82)))
		w.settle()
		w.create(pod("second", "x", in("spec", requests("2"))), pod("same-port", "x", listens("containers", "name: c", 80)),
			pod("port-of-init", "x", listens("containers", "name: c", 81)), pod("port-of-sidecar", "x", listens("containers", "name: c", 82)),
			pod("gpu", "x", "spec: {containers: [{name: c, image: v1, resources: {limits: {example.com/gpu: 1}}}]}"))
		w.settle()
		w.delete("pod/first")
		w.delete("pod/port")
	},
	"scheduler-minds-taints": func(w *world) {
		w.showNodes = true
		w.create(node("@-cordoned", "spec: {unschedulable: true}"), node("@-tainted", "spec: {taints: [{key: gpu, effect: NoSchedule}]}"),
			pod("plain", "x"), pod("tolerant", "x", "spec: {tolerations: [{key: gpu, operator: Exists}]}"),
			pod("gated", "x", "spec: {schedulingGates: [{name: example.com/wait}]}"), pod("foreign", "x", "spec: {schedulerName: other}"))
		w.settle()
		w.patch("node/@-cordoned", "spec: {unschedulable: false}")
		w.patch("pod/gated", "spec: {schedulingGates: null}")
	},
	"scheduler-prefers": func(w *world) {
		w.showNodes = true
		w.create(node("@-a", inZone("a"), "spec: {taints: [{key: old, effect: PreferNoSchedule}]}"), node("@-b", inZone("b")), node("@-c", inZone("c")))
		w.settle()
		w.create(pod("zoned", "x", in("spec", requests("3")), "spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "+
			"[{weight: 1, preference: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}}]}}}"))
		w.settle()
		w.create(pod("roomy", "x", in("spec", requests("1"))))
	},
	"scheduler-spreads-by-default": func(w *world) {
		w.showNodes = true
		w.nodes("a", "b", "c")
		w.settle()
		w.create(workload("Deployment", "web", replicas(6)))
	},
	"scheduler-spreads-over-zones": func(w *world) {
		w.showNodes = true
		w.create(node("@-a", inZone("a")), node("@-b", inZone("b")), node("@-c", inZone("c"), "spec: {unschedulable: true}"), node("@-nowhere"))
		w.settle()
		w.create(workload("ReplicaSet", "web", replicas(6), podSpec(spreadOverZones("web"))))
		w.settle()
		w.patch("node/@-c", "spec: {unschedulable: false}")
	},
	"scheduler-minds-company": func(w *world) {
		w.showNodes = true
		w.nodes("a", "b")
		w.create(pod("friend", "friend", in("spec", affinity("podAffinity", "cache", "kubernetes.io/hostname"))),
			workload("ReplicaSet", "web", replicas(3), podSpec(affinity("podAntiAffinity", "web", "kubernetes.io/hostname"))))
		w.settle()
		w.create(pod("cache", "cache", "spec: {nodeName: '@-b'}"))
		w.create(pod("loner", "x", "spec: {nodeName: '@-a'}", in("spec", affinity("podAntiAffinity", "shunned", "world"))))
		w.settle()
		w.create(pod("shunned", "shunned"))
	},
	"garbage-with-several-owners": func(w *world) {
		w.create(configMap("left"), configMap("right"))
		w.settle()
		w.create(configMap("shared", w.ownedBy("cm/left", "cm/right")),
			configMap("dangling", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: left, uid: earlier}]}"),
			configMap("unknowable", "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w, uid: w}]}"))
		w.settle()
		w.delete("cm/left")
		w.settle()
		w.delete("cm/right")
	},
	"garbage-in-the-foreground": func(w *world) {
		w.create(configMap("top"))
		w.settle()
		w.create(configMap("middle", w.ownedBy("cm/top")))
		w.settle()
		w.create(configMap("bottom", w.ownedBy("cm/middle"), held))
		w.settle()
		w.delete("cm/top", metav1.DeletePropagationForeground)
		w.settle()
		w.patch("cm/bottom", released)
	},
	"garbage-in-a-cycle": func(w *world) {
		w.create(configMap("hen"))
		w.settle()
		w.create(configMap("egg", w.ownedBy("cm/hen")))
		w.settle()
		w.patch("cm/hen", w.ownedBy("cm/egg"))
		w.settle()
		w.delete("cm/hen", metav1.DeletePropagationForeground)
	},
	"garbage-of-a-deleted-node": func(w *world) {
		w.showNodes = true
		w.nodes("a")
		w.create(workload("ReplicaSet", "web", replicas(2)), workload("DaemonSet", "logs"), pod("held", "x", held))
		w.settle()
		w.nodes("b")
		w.delete("node/@-a")
	},
	"namespace-is-emptied": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", replicas(2)), configMap("plain"), configMap("held", held))
		w.settle()
		w.delete("namespace/@")
		w.settle()
		w.patch("cm/held", released)
	},
	"volumes-are-matched": func(w *world) {
		w.create(volume("@-small", "'@'", "1Gi"), volume("@-medium", "'@'", "5Gi"), volume("@-large", "'@'", "10Gi"),
			volume("@-reserved", "'@'", "20Gi", "spec: {claimRef: {namespace: '@', name: expected}}"))
		w.settle()
		w.create(claim("fitting", "'@'", "2Gi"), claim("huge", "'@'", "50Gi"), claim("expected", "'@'", "1Gi"), claim("choosy", "'@'", "1Gi", "spec: {volumeName: '@-large'}"))
		w.settle()
		w.delete("pvc/fitting")
		w.delete("pv/@-large")
		w.delete("pv/@-small")
		w.settle()
		w.patch("pv/@-large", released)
	},
	"volumes-are-protected": func(w *world) {
		w.nodes("a")
		w.create(pod("user", "x", mounts("data")))
		w.settle()
		w.create(claim("data", "'@-disks'", "1Gi"))
		w.settle()
		w.create(class("@-disks", "disks.example.com"))
		w.settle()
		w.delete("pvc/data")
		w.settle()
		w.delete("pod/user")
	},
	"volumes-wait-for-a-pod": func(w *world) {
		w.showNodes = true
		w.nodes("a", "b")
		w.create(class("@-local", "kubernetes.io/no-provisioner", "volumeBindingMode: WaitForFirstConsumer"), claim("data", "'@-local'", "1Gi"), claim("more", "'@-local'", "1Gi"),
			volume("@-disk", "'@-local'", "1Gi", "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ['@-b']}]}]}}}"))
		w.settle()
		w.create(pod("first", "x", mounts("data")))
		w.settle()
		w.create(pod("second", "x", mounts("more")), pod("elsewhere", "x", mounts("data"), "spec: {nodeSelector: {kubernetes.io/hostname: '@-a'}}"))
	},
	"volumes-are-ephemeral": func(w *world) {
		w.nodes("a")
		w.create(class("@-disks", "disks.example.com", "volumeBindingMode: WaitForFirstConsumer"),
			pod("user", "x", "spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {"+claimSpec("'@-disks'", "1Gi")+"}}}]}"))
		w.settle()
		w.delete("pod/user")
	},
	"node-falls-silent": func(w *world) {
		w.showNodes = true
		w.nodes("a")
		w.create(workload("DaemonSet", "logs"), pod("patient", "x"),
			workload("ReplicaSet", "web", podSpec("tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 3}]")))
		w.settle()
		w.setKubelet(w.expand("@-a"), false)
		w.nodes("b")
		// A NoSchedule taint does not wake the real DaemonSet controller, and may come after its pod's last change.
		w.settleBut("daemonset")
		w.patch("ds/logs", "metadata: {annotations: {example.com/wake: now}}")
		w.settle()
		w.setKubelet(w.expand("@-a"), true)
	},
	"node-is-tainted": func(w *world) {
		w.nodes("a")
		w.create(pod("plain", "x"), pod("tolerant", "x", "spec: {tolerations: [{key: drain, operator: Exists}]}"),
			pod("brief", "x", held, "spec: {tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 4}]}"))
		w.settle()
		w.patch("node/@-a", "spec: {unschedulable: true, taints: [{key: drain, effect: NoExecute}]}")
		w.patch("node/@-a", "status: {conditions: [{type: Ready, status: 'True'}, {type: DiskPressure, status: 'True'}]}")
	},
}
