package apiserver

import (
	"fmt"
	"testing"
)

func TestDefaultPlugins(t *testing.T) {
	c := newCluster(t,
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}",
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: a.io/b}",
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm, overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {vm: ok}}}")
	c.create("pods", pod("name: a", "tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}], runtimeClassName: vm", "")).
		has(".spec.priority", "5", ".spec.priorityClassName", "usual", ".spec.tolerations[*].tolerationSeconds", "300", ".spec.overhead.cpu", "1", ".spec.nodeSelector.vm", "ok")
	c.create("pods", pod("name: b", "priorityClassName: system-node-critical", "")).has(".spec.priority", "2000001000")
	c.create("pods", pod("generateName: c-", "priorityClassName: absent", "")).refused(403, `pods "c-" is forbidden: no PriorityClass with name absent`)
	c.create("pods", pod("name: c", "priority: 7", "")).refused(403, "must not be provided")
	c.create("pc", "{metadata: {name: second}, value: 1, globalDefault: true}").refused(403, "already marked as default")
	c.create("nodes", "{metadata: {name: n1}}").has(".spec.taints[0].key", "node.kubernetes.io/not-ready")

	const larger = "{spec: {resources: {requests: {storage: 2Gi}}}}"
	c.create("pvc", "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}").
		has(".spec.storageClassName", "disk", ".metadata.finalizers[*]", "kubernetes.io/pvc-protection")
	c.merge("pvc/a/status", "{status: {phase: Bound}}").ok()
	c.merge("pvc/a", larger).refused(403, "must support resize")
	c.merge("sc/disk", "{allowVolumeExpansion: true}").ok()
	c.merge("pvc/a", larger).ok()
}

func TestWhatIsNotModelledSaysSo(t *testing.T) {
	c := newClusterWith(t, Options{NoQuotaController: true}, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 1}}}")
	c.create("pods", pod("name: a", "", "")).changes(0).notModelled("ResourceQuota default/q")
	c.create("cm", configMap("name: a", "")).ok()
	c.send(Get, "pods/a/log").notModelled("pods/log")
}

func TestServicesGetAddresses(t *testing.T) {
	c := newCluster(t)
	service := func(name, spec string) string {
		return fmt.Sprintf("{metadata: {name: %s}, spec: {selector: {app: web}, %s}}", name, spec)
	}
	first := c.create("svc", service("a", "type: NodePort, ports: [{port: 80}]")).has(".spec.ipFamilies[*]", "IPv4", ".spec.ipFamilyPolicy", "SingleStack")
	ip, port := first.field(".spec.clusterIP"), first.field(".spec.ports[0].nodePort")
	c.update("svc/a", service("a", "type: NodePort, ports: [{port: 80}]")).ok().changes(0)
	c.create("svc", service("b", "ports: [{port: 80}], clusterIP: "+ip)).refused(422, "provided IP is already allocated")
	c.create("svc", service("b", "ports: [{port: 80}], clusterIP: 192.0.2.1")).refused(422, "failed to allocate IP")
	c.create("svc", service("b", "type: NodePort, ports: [{port: 80, nodePort: "+port+"}]")).refused(422, "provided port is already allocated")
	c.create("svc", service("b", "type: NodePort, ports: [{port: 80, nodePort: 80}]")).refused(422, "not in the valid range")
	c.create("svc", service("b", "ports: [{port: 80}], clusterIPs: [10.0.0.5]")).refused(422, "spec.clusterIPs: Invalid value")
	c.send(Delete, "svc/a").ok()
	c.create("svc", service("b", "type: NodePort, ports: [{port: 80, nodePort: "+port+"}], clusterIP: "+ip)).ok()
	seen := map[string]bool{ip: true}
	for i := range 300 {
		seen[c.create("svc", service(fmt.Sprint("s", i), "ports: [{port: 80}]")).field(".spec.clusterIP")] = true
	}
	if len(seen) != 301 {
		t.Errorf("301 Services have %d addresses", len(seen))
	}
}
