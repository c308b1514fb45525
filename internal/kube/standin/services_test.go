package standin_test

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/util/cert"

	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func TestDefaultsCostNoTurn(t *testing.T) {
	own := object("v1", "ServiceAccount", "default", "metadata: {namespace: shop}, imagePullSecrets: [{name: key}]")
	w, h := simulate(t, allOn, object("v1", "Node", "a"), own)
	h.quietFor(settled)
	_, old := simulate(t, standin.Options{Format: 1}, object("v1", "Node", "a"), own)
	old.quietFor(settled)
	expect(t, "the number of turns", h.turns, old.turns)
	expect(t, "the number of accounts", len(h.server.List(actor.ServiceAccounts, "")), 5)
	expect(t, "the number of accounts in format 1", len(old.server.List(actor.ServiceAccounts, "")), 1)
	w.name = "shop"
	expect(t, "the scenario's own pull secrets", len(get[*corev1.ServiceAccount](w, "sa/default").ImagePullSecrets), 1)
	_, err := cert.ParseCertsPEM([]byte(get[*corev1.ConfigMap](w, "cm/"+actor.RootCA).Data["ca.crt"]))
	w.check(err)
}

func TestLoadBalancersGetAddresses(t *testing.T) {
	const balanced = "spec: {type: LoadBalancer}"
	w, h := simulate(t, allOn, service("web", "web", balanced), service("fixed", "web", balanced, "spec: {loadBalancerIP: 192.0.2.7}"),
		service("foreign", "web", balanced, "spec: {loadBalancerClass: example.com/metal}"))
	address := func(name string) string {
		for _, ingress := range get[*corev1.Service](w, "svc/"+name).Status.LoadBalancer.Ingress {
			return ingress.IP
		}
		return ""
	}
	expect(t, "the time to an address", h.timeUntil(func() bool { return address("web") != "" }), 5*time.Second)
	h.quietFor(settled)
	expect(t, "the fixed address", address("fixed"), "192.0.2.7")
	expect(t, "another class's address", address("foreign"), "")
	expect(t, "the number of finalizers", len(get[*corev1.Service](w, "svc/web").Finalizers), 1)
	w.patch("svc/web", "spec: {type: ClusterIP}")
	w.delete("svc/fixed")
	h.quietFor(settled)
	expect(t, "a plain Service's address", address("web"), "")
	expect(t, "its number of finalizers", len(get[*corev1.Service](w, "svc/web").Finalizers), 0)
	expect(t, "the deleted Service", get[*corev1.Service](w, "svc/fixed"), nil)
}

func TestASliceHoldsAHundredPods(t *testing.T) {
	manifests := []manifest{node("a"), service("web", "web")}
	for i := range 101 {
		manifests = append(manifests, pod(fmt.Sprint("p", i), "web", on("a")))
	}
	_, h := simulate(t, allOn, manifests...)
	h.quietFor(settled)
	sizes := map[int]int{}
	for _, obj := range h.server.List(actor.EndpointSlices, "default") {
		sizes[len(obj.(*discoveryv1.EndpointSlice).Endpoints)]++
	}
	expect(t, "the slices by size, the API server's included", fmt.Sprint(sizes), "map[1:2 100:1]")
}

func TestCronJobsKeepTheirSchedules(t *testing.T) {
	w, h := simulate(t, allOn)
	for name, schedule := range map[string]string{"often": "*/5 * * * *", "every": "@every 5m", "never": "0 0 30 2 *"} {
		w.check(w.cluster.create(cronJob(name, "v1", "spec: {schedule: '"+schedule+"'}", in("spec", in("jobTemplate", podSpec("nodeSelector: null"))))))
	}
	ran := func(name string) int { return len(get[*batchv1.CronJob](w, "cj/"+name).Status.Active) }
	counts := func() string { return fmt.Sprint(ran("often"), ran("every"), ran("never")) }
	resume := h.set.PauseSchedules()
	h.wait(21 * time.Minute)
	expect(t, "the Jobs while paused", counts(), "1 1 0")
	resume()
	h.wait(time.Second)
	expect(t, "the Jobs after catching up", counts(), "2 2 0")
	expect(t, "the time caught up with", get[*batchv1.CronJob](w, "cj/every").Status.LastScheduleTime.Sub(epoch), 20*time.Minute)
	h.wait(15 * time.Minute)
	expect(t, "the Jobs a quarter of an hour later", counts(), "5 5 0")
}
