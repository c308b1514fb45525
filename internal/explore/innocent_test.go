package explore_test

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
)

const twoWidgets = oneWidget + `  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: x}, spec: {size: 1}}
`

const resized = oneWidget + `  - wait: 20s
  - patch: {object: widget/w, merge: {spec: {size: 0}}}
  - wait: 20s
  - patch: {object: widget/w, merge: {spec: {size: 1}}}
`

const guardedPods = `
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}}
steps:
  - settle
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
`

// innocents are correct controllers whose runs differ in ways that could be taken for bugs.
var innocents = map[string]struct {
	scenario string
	sync     func(*pass) error
}{
	"heartbeat": {oneWidget, func(p *pass) error {
		p.result.RequeueAfter = 7 * time.Minute
		return p.report("seen", time.Now().Format(time.RFC3339))
	}},
	"named heartbeat": {oneWidget + "settle: {heartbeats: [{resource: widgets, field: status.beat}]}", func(p *pass) error {
		p.result.RequeueAfter = 7 * time.Minute
		return p.report("beat", time.Now().Unix())
	}},
	"message that quotes an ID": {oneWidget, func(p *pass) error {
		p.result.RequeueAfter = 7 * time.Minute
		return p.report("message", "request "+utilrand.String(5)+" is pending")
	}},
	"rare requeue": {oneWidget, func(p *pass) error {
		p.result.RequeueAfter = 30 * time.Minute
		return careful(p)
	}},
	"patient retry": {oneWidget, func(p *pass) error {
		if careful(p) != nil {
			p.result.RequeueAfter = time.Hour
		}
		return nil
	}},
	"counter of reconciles": {oneWidget, func(p *pass) error {
		syncs, _ := p.status()["syncs"].(int64)
		p.status()["note"] = fmt.Sprintf("sync %d at %s", syncs+1, time.Now().Format(time.Kitchen))
		p.status()["token"] = utilrand.String(5)
		return cmp.Or(p.report("syncs", syncs+1), p.makeConfig())
	}},
	"counter of tries": {oneWidget, func(p *pass) error {
		if p.status()["phase"] == "Ready" {
			return nil
		}
		calls, _ := p.status()["provisionCalls"].(int64)
		if err := p.report("provisionCalls", calls+1); err != nil {
			return err
		}
		return careful(p)
	}},
	"traces of an error": {oneWidget, func(p *pass) error {
		degraded := func(status string) []any { return []any{map[string]any{"type": "Degraded", "status": status}} }
		if err := p.makeConfig(); err != nil {
			p.mgr.GetEventRecorder("widgets").Eventf(p.widget, nil, corev1.EventTypeWarning, "Failed", "Create", "%v", err)
			setbacks, _ := p.status()["setbacks"].(int64)
			p.status()["setbacks"], p.status()["lastProblem"] = setbacks+1, err.Error()
			return errors.Join(err, p.report("conditions", degraded("True")))
		}
		if p.status()["conditions"] != nil {
			p.status()["conditions"] = degraded("False")
		}
		return p.report("phase", "Ready")
	}},
	"random name and password": {twoWidgets, func(p *pass) error {
		var secrets corev1.SecretList
		if err := p.children(&secrets); err != nil {
			return err
		}
		if len(secrets.Items) == 0 {
			secret := corev1.Secret{ObjectMeta: p.child("login-" + utilrand.String(6)), StringData: map[string]string{"password": rand.Text()}}
			if err := p.Create(p.ctx, &secret); err != nil {
				return err
			}
			secrets.Items = append(secrets.Items, secret)
		}
		secret := secrets.Items[0]
		p.status()["from"], p.status()["since"] = secret.ResourceVersion, secret.CreationTimestamp.Unix()
		return p.report("login", fmt.Sprintf("%s/%s (%s)", secret.Namespace, secret.Name, secret.UID))
	}},
	"first come, first served": {twoWidgets, func(p *pass) error {
		for slot := 0; ; slot++ {
			lock := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("slot-", slot)}, Data: map[string]string{"holder": p.widget.GetName()}}
			err := p.Create(p.ctx, lock)
			if apierrors.IsAlreadyExists(err) {
				err = p.Get(p.ctx, client.ObjectKeyFromObject(lock), lock)
			}
			if err != nil {
				return err
			}
			if lock.Data["holder"] == p.widget.GetName() {
				return p.report("slot", strconv.Itoa(slot))
			}
		}
	}},
	"pods placed anywhere":  {twoWidgets, keepPods},
	"a size that is missed": {resized, keepPods},
	"an owner that goes":    {oneWidget + "  - wait: 20s\n  - delete: widget/w\n", keepPods},
	"drain":                 {fmt.Sprintf(guardedPods, 2), drain},
	"blocked drain":         {fmt.Sprintf(guardedPods, 3), drain},
}

// keepPods keeps as many pods as the widget's size, and reports where they run.
func keepPods(p *pass) error {
	var pods corev1.PodList
	if err := p.children(&pods); err != nil {
		return err
	}
	live := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if len(live) > p.size() {
		return p.Delete(p.ctx, &live[0])
	}
	if len(live) < p.size() {
		return p.makePod()
	}
	members := []any{}
	for _, pod := range live {
		members = append(members, map[string]any{"name": pod.Name, "node": pod.Spec.NodeName, "address": pod.Status.PodIP + ":80"})
	}
	return p.report("members", members)
}

// drain evicts the pods of node a before it cordons it, so a replacement may land there.
func drain(p *pass) error {
	p.result.RequeueAfter = 4 * time.Minute
	var pods corev1.PodList
	if err := p.List(p.ctx, &pods, client.MatchingFields{"spec.nodeName": "a"}); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if err := p.SubResource("eviction").Create(p.ctx, &pod, &policyv1.Eviction{}); err != nil && !apierrors.IsTooManyRequests(err) {
			return client.IgnoreNotFound(err)
		}
	}
	return p.Patch(p.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`)))
}

func TestCorrectControllersRaiseNoAlarm(t *testing.T) {
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("ZOO_RUNS"), "30"))
	if err != nil {
		t.Fatal(err)
	}
	for name, innocent := range innocents {
		t.Run(name, func(t *testing.T) {
			result := search(t, explore.InProcess(widgets(innocent.sync)), innocent.scenario, explore.Options{Runs: runs, FailFast: true})
			if result.Outcome != replay.Passed {
				t.Error(printed(result))
			}
		})
	}
}

func TestAConditionIsLoweredThoughItsReconcileFailsAfterwards(t *testing.T) {
	const lowering = "{verb: update, resource: widgets, subresource: status, nth: 2}"
	for _, fault := range []string{"crash: {controller: widgets, after: " + lowering + "}", "loseReply: {call: " + lowering + "}"} {
		sc := parse(t, oneWidget+"checks: [same-outcome]\nschedule:\n  - fail: {call: {verb: create, resource: configmaps}, code: 500}\n  - "+fault)
		verdict := runner.Run(widgets(innocents["traces of an error"].sync), sc, runner.Options{}).Verdict
		if verdict.Outcome != replay.Passed || verdict.Stats.FaultsFired != 2 {
			t.Errorf("with %s: %d faults fired, and the findings are %v", fault, verdict.Stats.FaultsFired, verdict.Findings)
		}
	}
}
