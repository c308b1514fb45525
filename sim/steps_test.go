package sim_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestADeadlineHoldsDuringAnInterleave(t *testing.T) {
	const steps = `steps:
  - interleave: {before: {verb: update}, steps: [{wait: 10m}, {patch: {object: cm/a, merge: {data: {k: v}}}}]}
  - expect: {object: cm/a, match: {data: {k: v}}, within: %s}`
	wantFinding(t, sim.Run(t, parse(t, oneMap+fmt.Sprintf(steps, "5s")), onMaps(mark)), replay.Violated, "expect", "deadline")
	mustPass(t, oneMap+fmt.Sprintf(steps, "11m"), onMaps(mark))
}

func TestCELCanNameASecretsValue(t *testing.T) {
	mustPass(t, oneMap+`steps: [settle, {expect: {cel: "list('secrets').exists(s, s.data.p == 'YWJj')"}}]`, sim.Process("c", func(ctx context.Context, env sim.Env) error {
		return env.Client().Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "s"}, StringData: map[string]string{"p": "abc"}})
	}))
}

func TestAnAppliedNodeIsReadyAtOnce(t *testing.T) {
	mustPass(t, `steps:
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a}}
  - expect: {object: node/a, match: {status: {conditions: [{type: Ready, status: "True"}], allocatable: {pods: "110"}}}}
  - expect: {object: node/a, match: {spec: {taints: null}}, within: 10s}`)
}

func TestApplyRemovesWhatItsLastManifestHadAndKeepsTheRest(t *testing.T) {
	mustPass(t, `
controllers: [c]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {old: x}}]
steps:
  - settle
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {new: x}}
  - expect: {object: cm/a, match: {data: {old: null, new: x, seen: "yes"}}}`, onMaps(mark))
}

func TestTheClockStartsAfterTheNewestLoadedTime(t *testing.T) {
	result := mustPass(t, `objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, creationTimestamp: "2031-05-06T07:08:09Z"}}]`)
	if got := result.Log().Header.Start.Format(time.RFC3339); got != "2031-05-06T07:08:09Z" {
		t.Errorf("started at %s", got)
	}
}

func TestDeleteCanPickBySelector(t *testing.T) {
	const maps = `
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {app: web}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {app: web}}}
`
	mustPass(t, maps+"steps: [{delete: {objects: cm, selector: app=web, count: 1}}, {expect: {object: cm/b, absent: true}}, {expect: {objects: cm, count: 2}}]")
	wantFinding(t, sim.Run(t, parse(t, maps+"steps: [{delete: {objects: cm, selector: app=db}}]")), replay.Invalid, "invalid", "only 0 match")
}

func TestABadManifestIsInvalidUnderAnySeed(t *testing.T) {
	for _, seed := range []string{"0", "3"} {
		result := sim.Run(t, parse(t, "seed: "+seed+"\nsteps: [{apply: {apiVersion: v1, kind: Pod, metadata: {name: p}}}]"))
		wantFinding(t, result, replay.Invalid, "invalid", "spec.containers")
	}
}

func TestUnderAScheduleAnApplyWaitsForItsNamesakeToGo(t *testing.T) {
	releases := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.DeletionTimestamp == nil {
			return ctrl.Result{}, nil
		}
		obj.Finalizers = nil
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	})
	mustPass(t, `
controllers: [c]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: first, finalizers: [example.com/held]}}]
steps:
  - delete: cm/a
  - wait: 10s
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - settle
  - expect: {objects: cm, count: 1}
schedule: [{hold: {reconcile: {controller: c}, for: 1m}}]`, releases)
}
