package standin_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func service(name, app string, layers ...string) manifest {
	base := "spec: {selector: {app: " + app + "}, ports: [{name: http, port: 80, targetPort: 8080}]}"
	return object("v1", "Service", name, append([]string{base}, layers...)...)
}

func serves(ports string) string {
	return "spec: {containers: [{name: c, image: v1, ports: [" + ports + "]}]}"
}

// A history cannot wait for a CronJob's time. So it has one that comes once a year, and says that it was missed.
func yearly(minute int) string { return fmt.Sprintf("spec: {schedule: '%d 0 1 7 *'}", minute) }

const longAgo = "status: {lastScheduleTime: '2020-01-01T00:00:00Z'}"

// reschedule gives a CronJob a later time that has passed, and has its controller look at it.
func (w *world) reschedule(name string, minute int) {
	w.patch("cj/"+name, yearly(minute))
	w.patch("cj/"+name, fmt.Sprintf("metadata: {annotations: {example.com/wake: '%d'}}", minute))
}

func cronJob(name, image string, layers ...string) manifest {
	pod := "restartPolicy: Never, automountServiceAccountToken: false, nodeSelector: {world: '@'}, " + runs(image)
	base := []string{yearly(0), in("spec", in("jobTemplate", podSpec(pod)))}
	return object("batch/v1", "CronJob", name, append(base, layers...)...)
}

const (
	headless    = "spec: {clusterIP: None}"
	noSelector  = "spec: {selector: null}"
	neverReady  = "spec: {containers: [{name: c, image: never-ready}]}"
	twoClaims   = "spec: {volumeClaimTemplates: [{metadata: {name: data}, " + someStorage + "}, {metadata: {name: logs}, " + someStorage + "}]}"
	someStorage = "spec: {storageClassName: '@-disks', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

// misnamed is the layer that makes an object depend on a ReplicaSet, but names that under another apiVersion.
func (w *world) misnamed(owner, apiVersion string) string {
	return fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: ReplicaSet, name: %s, uid: %s, blockOwnerDeletion: true}]}",
		apiVersion, owner, w.find("rs/"+owner).GetUID())
}

var serviceHistories = map[string]func(*world){
	"endpoints-follow-pods": func(w *world) {
		w.create(node("@-a", inZone("a")), service("web", "web", "metadata: {labels: {team: shop}}"))
		w.settle()
		w.create(pod("ready", "web"), pod("other", "web"), pod("unready", "web", neverReady),
			pod("unbound", "web", "spec: {schedulerName: none}"), pod("done", "web", in("spec", "restartPolicy: Never, "+runs("succeeds"))))
		w.settle()
		w.patch("pod/other", "metadata: {labels: {app: debug}}")
		w.delete("pod/ready")
		w.patch("svc/web", "metadata: {labels: {team: null, tier: front}}")
		w.settle()
		w.delete("pod/unready")
		w.settle()
		w.delete("svc/web")
	},
	"endpoints-of-terminating-pods": func(w *world) {
		w.nodes("a")
		w.create(service("web", "web"), service("peers", "web", "spec: {publishNotReadyAddresses: true}"), pod("unready", "web", neverReady),
			pod("slow", "web", in("spec", "terminationGracePeriodSeconds: 3600, "+runs("lingers"))))
		w.settle()
		w.delete("pod/slow")
	},
	"endpoints-by-port-name": func(w *world) {
		w.nodes("a")
		w.create(service("web", "web", "spec: {ports: [{name: http, port: 80, targetPort: web, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]}"),
			service("named", "web", "spec: {ports: [{port: 80, targetPort: web}]}"),
			pod("old", "web", serves("{name: web, containerPort: 8080}")), pod("new", "web", serves("{name: web, containerPort: 9090}")),
			pod("udp", "web", serves("{name: web, containerPort: 8080, protocol: UDP}")),
			pod("sidecar", "web", "spec: {initContainers: [{name: i, image: v1, restartPolicy: Always, ports: [{name: web, containerPort: 9090}]}]}"))
		w.settle()
		w.patch("svc/web", "spec: {ports: [{name: http, port: 80, targetPort: 8000}]}")
	},
	"endpoints-of-a-headless-service": func(w *world) {
		w.nodes("a")
		w.create(service("db", "db", headless), service("portless", "db", headless, "spec: {ports: null}"),
			workload("StatefulSet", "db", replicas(2), "spec: {serviceName: db}"))
		w.settle()
		w.patch("sts/db", replicas(0))
	},
	"endpoints-are-restored": func(w *world) {
		w.nodes("a")
		w.create(service("web", "web"), pod("p", "web"))
		w.settle()
		w.delete("endpoints/web")
		w.delete("endpointslice/" + w.find("endpointslice/web-").GetName())
		w.settle()
		w.patch("endpoints/web", "subsets: null")
		w.patch("endpointslice/"+w.find("endpointslice/web-").GetName(), "endpoints: []")
	},
	"endpoints-are-mirrored": func(w *world) {
		const subsets = "subsets: [{addresses: [{ip: 192.0.2.1, hostname: one}, {ip: '2001:db8::1'}], " +
			"notReadyAddresses: [{ip: 192.0.2.2}], ports: [{name: http, port: 8080}]}]"
		w.create(service("outside", "x", noSelector), service("skipped", "x", noSelector), service("bare", "x", noSelector),
			service("alias", "x", "spec: {type: ExternalName, externalName: db.example.com}"),
			object("v1", "Endpoints", "outside", subsets, "metadata: {labels: {team: shop}, annotations: {note: manual}}"),
			object("v1", "Endpoints", "skipped", subsets, "metadata: {labels: {endpointslice.kubernetes.io/skip-mirror: 'true'}}"),
			object("v1", "Endpoints", "serviceless", subsets))
		w.settle()
		w.patch("endpoints/outside", "subsets: [{addresses: [{ip: 192.0.2.3}], ports: [{name: http, port: 8080}]}]")
		w.settle()
		w.delete("svc/outside")
	},
	"endpoints-when-the-selector-changes": func(w *world) {
		w.nodes("a")
		w.create(service("web", "blue"), pod("blue", "blue"), pod("green", "green"))
		w.settle()
		w.patch("svc/web", "spec: {selector: {app: green}}")
		w.settle()
		w.patch("svc/web", noSelector)
		w.settle()
		w.patch("svc/web", "spec: {selector: {app: blue}}")
	},
	"endpoints-have-hints": func(w *world) {
		w.showNodes = true
		w.create(node("@-a", inZone("a")), node("@-nowhere"))
		w.settle()
		w.create(service("close", "web", "spec: {trafficDistribution: PreferClose}"), service("local", "web", "spec: {trafficDistribution: PreferSameNode}"),
			pod("zoned", "web", on("'@-a'")), pod("unready", "web", on("'@-a'"), neverReady), pod("unzoned", "web", on("'@-nowhere'")))
	},
	"defaults-are-restored": func(w *world) {
		w.showDefaults = true
		w.settle()
		w.patch("cm/kube-root-ca.crt", "data: {extra: x}, metadata: {labels: {team: shop}, annotations: null}")
		w.patch("sa/default", "metadata: {labels: {team: shop}}")
		w.settle()
		w.delete("cm/kube-root-ca.crt")
		w.delete("sa/default")
	},
	"defaults-go-with-their-namespace": func(w *world) {
		w.showDefaults = true
		w.create(configMap("held", held))
		w.settle()
		w.delete("namespace/@")
	},
	"cronjob-catches-up": func(w *world) {
		w.nodes("a")
		w.create(cronJob("backup", "succeeds", "spec: {jobTemplate: {metadata: {labels: {team: shop}, annotations: {note: nightly}}}}"),
			cronJob("abroad", "v1", "spec: {timeZone: Asia/Tokyo}"), cronJob("late", "v1", "spec: {startingDeadlineSeconds: 10}"))
		w.settle()
		for _, name := range []string{"backup", "abroad", "late"} {
			w.patch("cj/"+name, longAgo)
		}
		w.settle()
		w.delete("cj/backup")
	},
	"cronjob-overlaps": func(w *world) {
		w.nodes("a")
		policies := map[string]string{"allow": "Allow", "forbid": "Forbid", "replace": "Replace"}
		names := []string{"allow", "forbid", "replace"}
		for _, name := range names {
			w.create(cronJob(name, "v1", "spec: {concurrencyPolicy: "+policies[name]+"}"))
			w.patch("cj/"+name, longAgo)
		}
		w.settle()
		for _, name := range names {
			w.patch("cj/"+name, yearly(1))
		}
		w.settle()
		for _, name := range names {
			w.reschedule(name, 2)
		}
		w.settle()
		w.delete("job/" + w.find("job/forbid-").GetName())
	},
	"cronjob-prunes-history": func(w *world) {
		w.nodes("a")
		w.create(cronJob("good", "succeeds", "spec: {successfulJobsHistoryLimit: 2}"), cronJob("bad", "fails", "spec: {jobTemplate: {spec: {backoffLimit: 0}}}"))
		w.patch("cj/good", longAgo)
		w.patch("cj/bad", longAgo)
		for minute := 1; minute <= 2; minute++ {
			w.settle()
			w.reschedule("good", minute)
			w.reschedule("bad", minute)
		}
	},
	"cronjob-is-suspended": func(w *world) {
		w.nodes("a")
		w.create(cronJob("backup", "v1", "spec: {suspend: true}"))
		w.patch("cj/backup", longAgo)
		w.settle()
		w.patch("cj/backup", "spec: {suspend: false}")
		w.settle()
		w.create(job("manual", "succeeds", w.ownedBy("cj/backup")))
	},
	"garbage-of-a-misnamed-owner": func(w *world) {
		w.create(workload("ReplicaSet", "back", replicas(0)), workload("ReplicaSet", "fore", replicas(0)), workload("ReplicaSet", "orphan", replicas(0)))
		w.settle()
		w.create(configMap("no-group", w.misnamed("back", "v1")), configMap("old-version", w.misnamed("back", "apps/v1beta2")),
			configMap("right", w.misnamed("back", "apps/v1")), configMap("blocking", w.misnamed("fore", "v1")), configMap("freed", w.misnamed("orphan", "v1")))
		w.settle()
		w.delete("rs/back")
		w.delete("rs/fore", metav1.DeletePropagationForeground)
		w.delete("rs/orphan", metav1.DeletePropagationOrphan)
	},
	"statefulset-gains-a-claim": func(w *world) {
		w.mayBeRefused("pod updates may not change fields")
		w.nodes("a")
		w.create(class("@-disks", "disks.example.com"), workload("StatefulSet", "db", replicas(2), claimTemplate))
		w.settle()
		w.delete("sts/db", metav1.DeletePropagationOrphan)
		w.settle()
		w.create(workload("StatefulSet", "db", replicas(3), twoClaims, image("v2")))
		w.settle()
		w.delete("pod/db-0")
		w.settle()
		w.delete("pod/db-1")
	},
	"statefulset-restores-identity": func(w *world) {
		w.nodes("a")
		w.create(workload("StatefulSet", "db", replicas(3)))
		w.settle()
		w.patch("pod/db-0", "metadata: {labels: {statefulset.kubernetes.io/pod-name: null, apps.kubernetes.io/pod-index: null}}")
		w.patch("pod/db-1", "metadata: {labels: {statefulset.kubernetes.io/pod-name: other}}")
		w.patch("pod/db-2", "metadata: {labels: {apps.kubernetes.io/pod-index: null}}")
	},
}
