package standin_test

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

func image(name string) string { return podSpec(runs(name)) }

const claimTemplate = "spec: {volumeClaimTemplates: [{metadata: {name: data}, " + someStorage + "}]}"

var workloadHistories = map[string]func(*world){
	"replicaset-scales": func(w *world) {
		w.nodes("a", "b")
		w.create(workload("ReplicaSet", "web", replicas(3)))
		w.settle()
		w.delete("pod/" + w.find("pod/web-").GetName())
		w.patch("rs/web", replicas(6))
		w.settle()
		w.patch("rs/web", replicas(1))
	},
	"replicaset-adopts-and-releases": func(w *world) {
		w.nodes("a")
		w.create(pod("kept", "web"), pod("relabelled", "web"))
		w.settle()
		w.create(workload("ReplicaSet", "web", replicas(2), "spec: {template: {metadata: {labels: {tier: front}}}}"))
		w.settle()
		w.patch("pod/relabelled", "metadata: {labels: {app: debug}}")
	},
	"replicaset-deletion-order": func(w *world) {
		w.nodes("a")
		w.create(pod("unbound", "web", "spec: {schedulerName: none}"), pod("unready", "web", in("spec", runs("never-ready"))), pod("plain", "web"),
			pod("cheap", "web", "metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: '-5'}}"))
		w.settle()
		w.create(workload("ReplicaSet", "web", replicas(3)))
		for _, n := range []int{2, 1} {
			w.settle()
			w.patch("rs/web", replicas(n))
		}
	},
	"deployment-rolls-and-rolls-back": func(w *world) {
		w.nodes("a", "b")
		w.create(workload("Deployment", "web", replicas(4), "metadata: {annotations: {team: shop}}, spec: {minReadySeconds: 1}"))
		for _, name := range []string{"v2", "v1"} {
			w.settle()
			w.patch("deploy/web", image(name))
		}
	},
	"deployment-stalls-and-scales": func(w *world) {
		w.nodes("a", "b")
		w.create(workload("Deployment", "web", replicas(10), "spec: {strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}}"))
		w.settle()
		w.patch("deploy/web", image("never-ready"))
		w.settle()
		w.patch("deploy/web", replicas(15))
		w.settle()
		w.patch("deploy/web", replicas(4))
		w.settle()
		w.patch("deploy/web", image("v3"))
	},
	"deployment-times-out": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", replicas(2), image("never-ready"), "spec: {progressDeadlineSeconds: 10}"))
		w.settle()
		w.patch("deploy/web", "spec: {progressDeadlineSeconds: 600, template: {spec: {"+runs("v2")+"}}}")
	},
	"deployment-recreates": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", replicas(2), "spec: {strategy: {type: Recreate}}"))
		w.settle()
		w.patch("deploy/web", image("never-ready"))
	},
	"deployment-pauses": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", replicas(2)))
		w.settle()
		w.patch("deploy/web", "spec: {paused: true, replicas: 3, template: {spec: {"+runs("v2")+"}}}")
		w.settle()
		w.patch("deploy/web", "spec: {paused: false}")
	},
	"deployment-prunes-history": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", "spec: {revisionHistoryLimit: 1}"))
		for _, name := range []string{"v2", "v3"} {
			w.settle()
			w.patch("deploy/web", image(name))
		}
		w.settle()
		w.patch("deploy/web", replicas(0))
	},
	"deployment-is-orphaned-and-adopts": func(w *world) {
		w.nodes("a")
		w.create(workload("Deployment", "web", replicas(2)))
		w.settle()
		w.delete("deploy/web", metav1.DeletePropagationOrphan)
		w.settle()
		w.create(workload("Deployment", "web", replicas(2)))
		w.settle()
		w.delete("deploy/web")
	},
	"daemonset-follows-nodes": func(w *world) {
		w.showNodes = true
		w.nodes("a", "b", "c")
		w.create(node("@-cordoned", "spec: {unschedulable: true}"), node("@-tainted", "spec: {taints: [{key: gpu, effect: NoSchedule}]}"))
		w.settle()
		w.create(workload("DaemonSet", "logs"))
		w.settle()
		w.nodes("d")
		w.patch("node/@-a", "spec: {taints: [{key: gpu, effect: NoSchedule}]}")
		w.patch("node/@-b", "spec: {taints: [{key: gpu, effect: NoExecute}]}")
	},
	"daemonset-rolls": func(w *world) {
		w.showNodes = true
		w.nodes("a", "b", "c")
		w.create(workload("DaemonSet", "logs", "spec: {revisionHistoryLimit: 1}"))
		for _, name := range []string{"v2", "v3", "v2"} {
			w.settle()
			w.patch("ds/logs", image(name))
		}
	},
	"daemonset-remakes-its-revision": func(w *world) {
		w.nodes("a")
		w.create(workload("DaemonSet", "logs"))
		w.settle()
		w.patch("ds/logs", image("v2"))
		w.settle()
		w.delete("controllerrevision/logs-" + w.find("pod/logs-").GetLabels()["controller-revision-hash"])
	},
	"daemonset-outlives-a-finalizer": func(w *world) {
		w.nodes("a")
		w.create(workload("DaemonSet", "logs", "spec: {template: {"+held+"}}"))
		w.settle()
		w.delete("pod/" + w.find("pod/logs-").GetName())
	},
	"daemonset-stalls": func(w *world) {
		w.nodes("a")
		w.create(workload("DaemonSet", "plain"), workload("DaemonSet", "lazy", image("v2"), "spec: {updateStrategy: {type: OnDelete}}"),
			workload("DaemonSet", "surging", image("v3"), "spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}"))
		for _, name := range []string{"never-ready", "v4"} {
			w.settle()
			for _, set := range []string{"plain", "lazy", "surging"} {
				w.patch("ds/"+set, image(name))
			}
		}
	},
	"statefulset-keeps-claims": func(w *world) {
		w.nodes("a", "b")
		w.create(class("@-disks", "disks.example.com"), workload("StatefulSet", "db", replicas(2), claimTemplate, "spec: {serviceName: db}"))
		w.settle()
		w.patch("sts/db", replicas(1))
		w.settle()
		w.delete("sts/db")
	},
	"statefulset-deletes-claims": func(w *world) {
		w.nodes("a")
		w.create(class("@-disks", "disks.example.com", "volumeBindingMode: WaitForFirstConsumer"),
			workload("StatefulSet", "db", replicas(2), claimTemplate, "spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}}"))
		w.settle()
		w.patch("sts/db", replicas(1))
		w.settle()
		w.delete("sts/db")
	},
	"statefulset-waits-in-order": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "ordered", replicas(3), image("never-ready")),
			workload("StatefulSet", "parallel", replicas(3), image("never-ready"), "spec: {podManagementPolicy: Parallel, ordinals: {start: 5}}"))
	},
	"statefulset-partition": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "db", replicas(3), "spec: {updateStrategy: {rollingUpdate: {partition: 2}}}"))
		w.settle()
		w.patch("sts/db", image("v2"))
		w.settle()
		w.delete("pod/db-0")
		w.settle()
		w.patch("sts/db", "spec: {updateStrategy: {rollingUpdate: {partition: 0}}}")
	},
	"statefulset-stalls": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "db", replicas(2)), workload("StatefulSet", "lazy", replicas(2), "spec: {updateStrategy: {type: OnDelete}}"))
		w.settle()
		w.patch("sts/db", image("never-ready"))
		w.patch("sts/lazy", image("v2"))
		w.settle()
		w.patch("sts/db", image("v1"))
		w.delete("pod/lazy-0")
		w.delete("pod/lazy-1")
	},
	"job-completes": func(w *world) {
		w.nodes("a")
		w.create(job("one", "succeeds"), job("many", "succeeds", "spec: {completions: 5, parallelism: 2}"),
			job("indexed", "succeeds", "spec: {completions: 3, parallelism: 2, completionMode: Indexed}"),
			job("expiring", "succeeds", "spec: {ttlSecondsAfterFinished: 2}"),
			job("shrinking", "v1", "spec: {completions: 2, parallelism: 2, completionMode: Indexed}"))
		w.settle()
		// An index that is no longer wanted does not count towards the rest.
		w.patch("pod/"+w.find("pod/shrinking-1-").GetName(), "status: {phase: Succeeded}")
		w.settle()
		w.patch("job/shrinking", "spec: {completions: 1, parallelism: 1}")
	},
	"job-fails": func(w *world) {
		w.nodes("a")
		w.create(job("retried", "fails", "spec: {backoffLimit: 1}"), job("late", "v1", "spec: {activeDeadlineSeconds: 10}"),
			job("fatal", "fails", "spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}}"))
	},
	"job-is-suspended": func(w *world) {
		w.nodes("a")
		w.create(job("work", "v1", "spec: {suspend: true, parallelism: 2}"))
		for _, spec := range []string{"suspend: false", "parallelism: 1", "suspend: true"} {
			w.settle()
			w.patch("job/work", in("spec", spec))
		}
	},
	"job-loses-its-pod": func(w *world) {
		w.nodes("a")
		w.create(job("work", "v1"))
		w.settle()
		w.delete("pod/" + w.find("pod/work-").GetName())
		w.settle()
		w.delete("job/work", metav1.DeletePropagationOrphan)
	},
}
