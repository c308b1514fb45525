package checks_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// copier copies data.k to data.copy, and complains of "bad" with an Event and a terminal error.
var copier = []sim.Option{onMap("c", func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
	if object.Data["k"] != "bad" {
		return sets("copy", object.Data["k"])(ctx, c, object)
	}
	return reconcile.TerminalError(errors.Join(errors.New("k is bad"), c.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "m."}, Type: "Warning", Reason: "Bad",
		InvolvedObject: corev1.ObjectReference{Kind: "ConfigMap", Namespace: "default", Name: "m"},
	})))
})}

const history = cluster + `
controllers: [c]
steps:
  - fail: {call: {verb: update}, code: 500, times: 2}
  - settle
  - patch: {object: cm/m, merge: {data: {k: bad}}}
  - patch: {object: node/a, merge: {spec: {unschedulable: true}}}
  - wait: 1m
  - delete: pod/web
`

var definitions = []struct {
	text    string
	outcome replay.Outcome
	shows   string
}{
	{`always: "list('pods').all(p, p.spec.nodeName == 'a')"`, replay.Passed, ""},
	{`always: "list('pods').exists(p, !has(p.metadata.deletionTimestamp))"`, replay.Violated, "has(p.metadata.deletionTimestamp) = true"},
	{`always: "list('pods').all(p, !get('node', p.spec.nodeName).spec.?unschedulable.orValue(false))"`, replay.Violated, "p = pod/web"},
	{`always: "list('nodes').all(n, list('pods').exists(p, p.spec.nodeName == n.metadata.name))"`, replay.Violated, `list("pods") is empty`},
	{`always: "list('pods', 'other').size() == 0"`, replay.Passed, ""},
	{`always: "list('pods').all(p, p.spec.hostname == 'a')"`, replay.Invalid, "no such key: hostname"},
	{`never: "list('pods').exists(p, p.spec.hostname == 'a')"`, replay.Invalid, "no such key: hostname"},
	{`never: "size(list('pods').filter(p, p.spec.hostname == 'a')) > 0"`, replay.Invalid, "no such key: hostname"},
	{`never: "get('cm', 'm').data.k"`, replay.Invalid, "cannot be evaluated"},
	{`always: "list('deploy').all(d, false)"`, replay.Inconclusive, "never had anything to judge"},
	{`always: "list('pods').filter(p, p.metadata.name == 'wbe').all(p, false)"`, replay.Inconclusive, "allowIdle"},
	{`always: "list('deploy').all(d, false)", allowIdle: true`, replay.Passed, ""},
	{`always: "list('deploy').exists(d, true)"`, replay.Violated, "is empty"},
	{`never: "size(list('deploy')) > 0"`, replay.Passed, ""},
	{`always: "get('cm', 'm').data.map(k, k).filter(k, k != 'copy') == ['k', 'size'] && {'b': 1, 'a': 2, 'c': 3}.map(k, k) == ['a', 'b', 'c']"`, replay.Passed, ""},
	{`always: "list('pods').all(p, quantity(p.spec.containers[0].resources.requests.memory).isGreaterThan(quantity('1G')))"`, replay.Passed, ""},
	{`always: "now < timestamp(get('node', 'a').metadata.creationTimestamp) + duration('10m')"`, replay.Violated, "now = "},
	{`always: "list('pods').map(p, p.metadata.name + '!').join(',').replace('web', '%d').format([1 + 1]) in ['2!', '']"`, replay.Passed, ""},
	{`never: "events().exists(e, e.type == 'Warning' && e.name == 'm')"`, replay.Violated, `e.type = "Warning"`},
	{`never: "call.verb == 'update' && call.code == 500"`, replay.Violated, "call.code = 500"},
	{`never: "call.verb == 'delete'"`, replay.Passed, ""},
	{`always: "calls({'verb': 'update', 'resource': 'cm'}) <= 2"`, replay.Violated, "= 3"},
	{`always: "calls({'verb': 'upd' + 'aet'}) == 0"`, replay.Invalid, `try "update"`},
	{`never: "reconcile.errors.exists(e, e.message == 'k is bad') && reconcile.terminal"`, replay.Violated, "k is bad"},
	{`always: "(reconcile.result == 'error' && !reconcile.terminal) == reconcile.calls.exists(c, c.code == 500)"`, replay.Passed, ""},
	{`never: "change.type == 'update' && change.resource == 'configmaps' && change.before.data.k != change.object.data.k"`, replay.Violated, `= "bad"`},
	{`eventually: "reconciles('c').error == 3 && reconciles().terminal == 1 && reconciles('c', 'configmap').success == 2"`, replay.Passed, ""},
	{`never: "reconciles('c', 'd').error > 0"`, replay.Inconclusive, "never had"},
	{`eventually: "get('pod', 'web') == null"`, replay.Passed, ""},
	{`eventually: "get('cm', 'm').data.copy == 'bad'"`, replay.Violated, `= "v"`},
	{`eventually: "get('cm', 'm').data.other == 'x'"`, replay.Violated, "no such key"},
	{`eventually: "reconcile.terminal"`, replay.Passed, ""},
	{`eventually: "call.verb == 'delete'"`, replay.Violated, "true of no call"},
	{`after: "get('cm', 'm').data.k == 'v'", then: "get('cm', 'm').data.copy == 'v'", within: 2s`, replay.Passed, ""},
	{`after: "get('cm', 'm').data.k == 'bad'", then: "get('pod', 'web') == null", within: 30s`, replay.Violated, "= pod/web"},
	{`after: "call.code == 500", then: "call.code == 200 && call.name == trigger.name", within: 1s`, replay.Passed, ""},
	{`after: "change.type == 'create' && change.resource in ['pods', 'secrets']", then: "get(trigger.resource, trigger.name) == null", within: 30m`, replay.Violated, "secret/s"},
	{`calls: {verb: update}, atMost: 3, atLeast: 3`, replay.Passed, ""},
	{`calls: {verb: update}, atMost: 2, per: 1s`, replay.Violated, "3 matched"},
	{`calls: {verb: update}, atLeast: 4`, replay.Violated, "at least 4"},
	{`calls: {verb: create}, atMost: 0`, replay.Passed, ""},
	{`calls: {verb: create, resource: events}, atMost: 0`, replay.Violated, "1 matched"},
}

func TestDefinedInvariants(t *testing.T) {
	for _, d := range definitions {
		t.Run(d.text, func(t *testing.T) {
			want(t, history+"invariants: [{name: x, "+d.text+"}]", copier, d.outcome, d.shows)
		})
	}
}

func TestAStoredLogIsJudgedAsTheRunIs(t *testing.T) {
	var file bytes.Buffer
	if _, err := sim.Run(t, parse(t, history), copier...).Log().WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	log, err := replay.ReadLog(&file)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range definitions {
		if verdict, err := checks.Log(log, parse(t, "invariants: [{name: x, "+d.text+"}]"), nil); err != nil || verdict.Outcome != d.outcome {
			t.Errorf("%s: want %s, got %+v, %v", d.text, d.outcome, verdict, err)
		}
	}
	if _, err := checks.Log(log, parse(t, "invariants: [{name: x, calls: {controller: d}, atMost: 0}]"), nil); err == nil {
		t.Error("a controller that the log does not have was accepted")
	}
	log.Events = log.Events[:len(log.Events)/2]
	if verdict, err := checks.Log(log, parse(t, "invariants: []"), nil); err != nil || verdict.Outcome != replay.Inconclusive {
		t.Errorf("half a log: got %+v, %v", verdict, err)
	}
}

func TestMistakesAreRefusedWithTheirFix(t *testing.T) {
	const tenfold = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	costly, doubling := "true", "s == ''"
	for range 40 {
		doubling = "cel.bind(s, s + s, " + doubling + ")"
	}
	for range 9 {
		costly = tenfold + ".all(i, " + costly + ")"
	}
	for text, fix := range map[string]string{
		`invariants: [cordon-always-patch]`: `try "cordon-always-patched"`,
		`invariants: [converges]`:           "name it under checks",
		`checks: [no-panik]`:                `try "no-panic"`,
		`invariants: [{name: cordon-always-patched, with: {controler: c}}]`:               `try "controller"`,
		`invariants: [{name: cordon-always-patched, with: {controller: d}}]`:              `no controller "d"`,
		`invariants: [{name: cordon-always-patched, with: {deletes: 3}}]`:                 "deletes",
		`invariants: [{name: non-evictable-never-evicted, with: {disable: [daemonset]}}]`: `try "daemonSet"`,
		`invariants: [{name: x, always: "list('podz').size() > 0"}]`:                      `try "pods"`,
		`invariants: [{name: x, always: "pods.size() > 0"}]`:                              "there are list, get",
		`invariants: [{name: x, always: "size(list('pods'))"}]`:                           "must be true or false",
		`invariants: [{name: x, always: "call.name == change.name"}]`:                     "cannot use both",
		`invariants: [{name: x, always: "trigger.name == ''"}]`:                           "only a then",
		`invariants: [{name: x, eventually: "` + costly + `"}]`:                           "costs more than the limit",
		`invariants: [{name: x, never: "cel.bind(s, 'ab', ` + doubling + `)"}]`:           "more than the limit of",
		`steps: [{expect: {cel: "call.verb == 'get'"}}]`:                                  "in an invariant",
	} {
		t.Run(fix, func(t *testing.T) { want(t, cluster+"controllers: [c]\n"+text, copier, replay.Invalid, fix) })
	}
}

func TestRegisteredInvariantsMayBeAllowedToIdle(t *testing.T) {
	idle := []sim.Option{sim.Invariant(invariants.Always("mine", func(*invariants.Run, *replay.Event) invariants.Answer { return invariants.Answer{} }))}
	want(t, cluster, idle, replay.Inconclusive, "mine")
	want(t, cluster+"invariants: [{name: mine, allowIdle: true}]", idle, replay.Passed)
	want(t, cluster+"generated: true", idle, replay.Passed)
}

func TestAFailureOnADigestSaysSo(t *testing.T) {
	generates := []sim.Option{onMap("c", func(ctx context.Context, c client.Client, _ *corev1.ConfigMap) error {
		return c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "made"}, StringData: map[string]string{"p": "at run time"}})
	})}
	want(t, cluster+`controllers: [c]
invariants: [{name: x, eventually: "size(get('secret', 'made').data.p) == 16"}]`, generates, replay.Violated, "only as its digest")
}
