package lint_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/checks/lint"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

const cluster = `
settle: {quiet: 1m}
controllers: [web, dns]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-0, labels: {app: web}}
    spec: {nodeName: a, initContainers: [{name: setup, image: busybox}], containers: [{name: c, image: "nginx:1"}]}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    replicas: {type: integer}
                    size: {type: string}
                    mode: {type: string, enum: [Fast, Slow]}
                    port: {x-kubernetes-int-or-string: true}
                    limits: {type: object, additionalProperties: {type: boolean}}
                    extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    parts: {type: array, items: {type: object, properties: {status: {type: string}}}}
        - name: v2
          served: true
          storage: false
          schema:
            openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}}}}}
`

var controllers = []sim.Option{
	sim.Manager("web", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).
			Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil }))
	}),
	sim.Process("dns", func(ctx context.Context, env sim.Env) error {
		call := sim.ServiceCall{Service: "route", Verb: "Upsert", Resource: "records", Name: "zone/a", Effect: replay.Updates}
		return env.Call(ctx, call, func() error { return nil })
	}),
}

func run(t *testing.T, version int, text string) *sim.Result {
	t.Helper()
	scenario, err := scenarios.Parse(fmt.Append(nil, "version: ", version, cluster, text), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return sim.Run(t, scenario, controllers...)
}

func never(condition string) string {
	return fmt.Sprintf("invariants: [{name: x, never: %q, allowIdle: true}]", condition)
}
func noCalls(selector string) string {
	return "invariants: [{name: x, atMost: 0, calls: {" + selector + "}}]"
}
func expect(text string) string { return "steps: [settle, {expect: {" + text + "}}]" }
func none(resource, match string) string {
	return expect("objects: " + resource + ", count: 0, match: {" + match + "}")
}

func TestWhatCannotBeMeantIsRefusedWithItsFix(t *testing.T) {
	for _, c := range [][2]string{
		{never("change.resource == 'deployments'"), `try "deployments.apps"`},
		{never("'deploy' == call.resource"), `try "deployments.apps"`},
		{never("reconcile.resource == 'Widget'"), `try "widgets.example.com"`},
		{never("change.resource == 'gadgets'"), `its plural with its group`},
		{never("call.resource == 'pods/eviction'"), `test the subresource`},
		{never("change.resource == 'events.events.k8s.io'"), `try "events"`},
		{never("call.verb == 'craete'"), `try "create"`},
		{never("!(call.verb != 'craete')"), `try "create"`},
		{never("call['verb'] in ['delete', 'updtae']"), `try "update"`},
		{never("call.verb in {'craete': 1}"), `try "create"`},
		{never("['craete'].exists(v, v == call.verb)"), `try "create"`},
		{never("cel.bind(v, call.verb, v == 'craete')"), `try "create"`},
		{never("call.verb == 'evict'"), `subresource "eviction"`},
		{never("call.subresource == 'Status'"), `try "status"`},
		{never("call.code == '201'"), "leave out the quotes"},
		{never("call.code in ['500']"), "leave out the quotes"},
		{never("call.code == 4009"), "HTTP status"},
		{never("call.dryRun == 'true'"), "leave out the quotes"},
		{never("call.reason == 'Conflcit'"), `try "Conflict"`},
		{never("call.fault == 'lostReply'"), `try "loseReply"`},
		{never("call.controller == 'wbe'"), `try "web"`},
		{never("call.name == 'web-*'"), "use startsWith"},
		{never("change.name.startsWith('web-*')"), "no wildcard"},
		{never("has(call.kind)"), `call has no field "kind"`},
		{never("reconcile.result == 'Success'"), `try "success"`},
		{never("reconcile.result.startsWith('fail')"), "is never true"},
		{never("reconcile.requeueAfter == '30s'"), "duration('30s')"},
		{never("'retry' in reconcile.causes"), "backoff"},
		{never("reconcile.causes == ['Watch']"), `try "watch"`},
		{never("sets.contains(reconcile.causes, ['timr'])"), `try "timer"`},
		{never("reconcile.calls.exists(c, c.verb == 'delte')"), `try "delete"`},
		{never("'delte' in reconcile.calls.map(c, c.verb)"), `try "delete"`},
		{never("reconcile.errors[0].code == '409'"), "leave out the quotes"},
		{never("change.type == 'DELETED'"), `try "delete"`},
		{never("change.actor == 'kublet'"), `try "kubelet"`},
		{never("change.name == 'pod/web'"), "the name alone"},
		{never("change.namespace == '*'"), "no wildcard"},
		{never("has(change.object.metadata.deletionTimeStamp)"), `try "deletionTimestamp"`},
		{never("change.resource == 'pods' && has(change.object.spec.nodename)"), `try "nodeName"`},
		{never("events().exists(e, e.type == 'warning')"), `try "Warning"`},
		{never("events().exists(e, e.kind == 'pod')"), `try "Pod"`},
		{never("list('pods').exists(p, p.status.phase == 'failed')"), `try "Failed"`},
		{never("list('pods').filter(p, true).exists(p, p.spec.?nodename.orValue('') == 'b')"), `try "nodeName"`},
		{never("list('pods').exists(p, p.status.conditions.exists(c, c.status == false))"), "in quotes"},
		{never("list('pods').exists(p, 'nodename' in p.spec)"), `try "nodeName"`},
		{never("list('pods').exists(p, p.metadata.labels['n'] == 1)"), "put it in quotes"},
		{never("list('pods').exists(p, p.metadata.creationTimestamp == now)"), "timestamp(...)"},
		{never("list('nodes').exists(n, n.status.capacity.cpu == '1000m')"), "quantity(...)"},
		{never("list('widgets').exists(w, w.spec.mode == 'fast')"), `try "Fast"`},
		{never("size(list('pods', '*')) > 0"), "leave the namespace out"},
		{never("size(list('nodes', 'default')) > 0"), "always empty"},
		{never("get('pods', 'web-*') != null"), "no wildcard"},
		{never("has(reconciles().errors)"), `try "error"`},
		{expect(`cel: "calls({'verb': 'craete'}) == 0"`), `try "create"`},
		{expect(`cel: "calls({'kind': 'Pod'}) == 0"`), "cannot select by"},
		{"invariants: [{name: x, after: call.changed, then: \"trigger.verb != 'craete'\", within: 1s}]", `try "create"`},
		{never("call.verb == 'create' && call.changed && call.verb == 'update'"), "use || or in"},
		{never("!(change.type != 'create' || change.type != 'update')"), "use &&"},
		{never("call.verb == 'delete' && call.subresource == 'eviction'"), `the verb "create"`},

		{noCalls("verb: delete, subresource: eviction"), `the verb "create"`},
		{noCalls("resource: nodes, namespace: default"), "has no namespace"},
		{noCalls("namespace: '*'"), "no wildcard"},
		{noCalls("resource: pods, subresource: evicton"), `try "eviction"`},
		{noCalls("resource: configmaps, subresource: status"), "no such call"},
		{noCalls("name: '*-0'"), "only at the end"},
		{noCalls("verb: list, name: a"), "names no object"},

		{none("pods", "spec: {nodename: a}"), `try "nodeName"`},
		{none("pods", "spec.nodeName: a"), "a mapping of its own"},
		{none("pods", "status: {conditions: [{type: Ready, status: True}]}"), `write "True", with the quotes`},
		{none("pods", "status: {conditions: {type: Ready}}"), "put it in [ ]"},
		{none("pods", "status: {phase: running}"), `try "Running"`},
		{none("pods", "metadata: {name: web-*}"), "no wildcard"},
		{none("pods", "kind: pod"), `try "Pod"`},
		{none("deploy", "spec: {replicas: '3'}"), "leave out the quotes"},
		{none("secrets", "stringData: {a: b}"), "no stringData"},
		{none("secrets", "data: {a: hunter-2}"), "is base64"},
		{none("widgets", "spec: {replica: 1}"), `try "replicas"`},
		{none("widgets", "spec: {mode: Quick}"), "use Fast or Slow"},
		{none("widgets", "spec: {limits: {a: 'no'}}"), "leave out the quotes"},
		{none("widgets", "spec: {parts: [{status: True}]}"), "put it in quotes"},
		{none("widgets", "metadata: {finalisers: [a]}"), `try "finalizers"`},
		{expect("object: pod/web-0, match: {spec: {nodename: null}}"), `try "nodeName"`},
		{expect("object: pod/web-*, absent: true"), "no wildcard"},
		{expect("object: role/web-*, absent: true"), "no wildcard"},
		{expect("object: pod/Web-0, absent: true"), "refuses that name"},
		{expect("object: pod/web-0, namespace: '*', absent: true"), "one namespace"},
		{expect("objects: pods, namespace: Shop, count: 0"), "lower-case"},
		{expect("objects: events.events.k8s.io, count: 0"), `try "events"`},
		{"steps: [{interleave: {before: {verb: get}, steps: [{expect: {object: pod/*, absent: true}}]}}]", "no wildcard"},
		{"steps: [{patch: {object: node/a, merge: {metadata: {lables: null}}}}]", `try "labels"`},
		{"knownFailure: no-panick", `try "no-panic"`},
		{"knownFailure: Cordoned\n" + expect("name: cordoned, object: node/b"), `try "cordoned"`},
		{"steps: [{expect: {name: a, object: node/a}}, {expect: {name: a, object: node/a}}]", "is taken"},
		{"knownFailure: expect\nsteps: [{expect: {object: node/a}}, {expect: {object: node/b}}]", "any of the 2 expectations"},
	} {
		result := run(t, 2, c[0])
		if result.Outcome != replay.Invalid || !strings.Contains(result.Findings[0].Message, c[1]) {
			t.Errorf("%s\nwant it invalid with %q, got %s", c[0], c[1], result)
		} else if message := result.Findings[0].Message; strings.Contains(message, "hunter") {
			t.Errorf("a Secret's value is shown: %s", message)
		}
	}
}

func TestWhatMightBeMeantIsAWarning(t *testing.T) {
	for _, c := range [][2]string{
		{noCalls("reconciler: nodes"), `try "node"`},
		{noCalls("controller: dns, reconciler: node"), `no reconciler named "node"`},
		{noCalls("namespace: shpo"), `try "shop"`},
		{noCalls("service: ruote"), `try "route"`},
		{noCalls("service: route, verb: upsert"), `try "Upsert"`},
		{noCalls("resource: pods, name: wbe-0"), `try "web-0"`},
		{never("call.verb == 'DELETE'"), `try "delete"`},
		{never("call.verb == 'remove'"), `no call ever had the verb "remove"`},
		{never("call.verb.startsWith('remove')"), "is never true"},
		{never("call.service == '' && call.verb == 'craete'"), `try "create"`},
		{never("call.service == '' && call.resource == 'deployments'"), `deployments.apps`},
		{never("call.verb in ['delete', 'updtae']"), `try "update"`},
		{never("change.resource == 'gadgets.other.org'"), "never was a resource"},
		{never("reconcile.reconciler == 'Node'"), `try "node"`},
		{never("call.namespace == 'prod'"), `"prod" never existed`},
		{never("size(list('pods', 'prod')) > 0"), `"prod" never existed`},
		{never("get('cm', 'settings') != null"), `was in "shop"`},
		{expect(`cel: "reconciles('web', 'nodes').error == 0"`), `try "node"`},
		{expect("object: cm/settings, namespace: shpo, absent: true"), `try "shop"`},
		{expect("objects: pods, namespace: shpo, count: 0"), `try "shop"`},
		{expect("object: cm/settings, absent: true"), `was in "shop"`},
		{expect("object: pod/wbe-0, absent: true"), `try "web-0"`},
		{expect("objects: pods, selector: app=wbe, count: 0"), `try "web"`},
		{expect("objects: pods, selector: ap=web, count: 0"), `try "app"`},
		{none("pods", "status: {conditions: [{type: ready, status: 'False'}]}"), `try "Ready"`},
		{expect("object: pod/web-0, match: {metadata: {labels: {apps: null}}}"), `try "app"`},
		{never("list('pods').exists(p, p.status.?conditions.orValue([]).exists(c, c.type == 'Raedy'))"), `try "Ready"`},
		{never("list('pods').exists(p, 'apps' in p.metadata.labels)"), `try "app"`},
		{never("change.resource == 'pods' && change.object.spec.containers[0].image == 'ngnix:1'"), `try "nginx:1"`},
		{never("change.object == null"), "change.type == 'delete'"},
		{never("size(list('pods')) < 0"), "never below 0"},
		{expect(`cel: "calls({'verb': 'create'}) >= 0"`), "never below 0"},
		{"invariants: [{name: x, calls: {verb: list}, atLeast: 0}]", "atLeast: 0"},
		{none("widgets", "status: {phase: Failed}"), "CustomResourceDefinition"},
		{"pods: [{selector: app=wbe, outcome: neverReady}]", `try "web"`},
		{"pods: [{selector: tier=db, outcome: neverReady}]", "none had tier=db"},
		{"pods: [{image: nginx, outcome: neverReady}]", "nginx:1"},
		{"pods: [{initContainer: setpu, outcome: neverReady}]", `try "setup"`},
		{"pods: [{namespace: shpo, outcome: neverReady}]", `try "shop"`},
		{"pods: [{startAfter: 1s}, {selector: app=web, outcome: fail}]", "rule 1 matches its pods first"},
		{"knownFailure: expect\nsteps: [{expect: {object: node/a}}, {expect: {object: node/a}}]", "any of the 2 expectations"},
	} {
		result := run(t, 1, c[0])
		if !result.Passed() || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, c[1]) {
			t.Errorf("%s\nwant a pass with a warning of %q, got %s%+v", c[0], c[1], result, result.Warnings)
		}
	}
}

func TestSoundScenariosAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		never("call.verb in ['delete', 'deletecollection'] && call.resource == 'deployments.apps' && call.code >= 400"),
		never("call.verb == 'Upsert' && call.resource == 'records' && call.name == 'zone/a' && call.code == 500"),
		never("call.service == 'route' && call.verb == 'destroy' && call.resource == 'zones'"),
		never("call.reason == 'DeniedByPolicy' || call.subresource == 'eviction' || call.fault != ''"),
		never("change.resource == 'pods' ? has(change.object.spec.hostname) : has(change.object.anything)"),
		never("change.resource == 'pods' && has(change.object.spec.hostname) || has(change.object.anything)"),
		never("change.actor == 'garbageCollector' && change.before != null && change.object.spec.n == 1"),
		never("list('pods').exists(call, call.status.?phase.orValue('none') == 'none' && call.spec.?priority.orValue('') == 'x')"),
		never("list('pods').exists(p, p.metadata.labels.exists(k, k == 'other') || p.metadata.labels == {'a': 'b'})"),
		never("list('svc').exists(s, s.spec.ports.exists(p, p.targetPort in [80, 'http']))"),
		never("list('widgets').exists(w, w.spec.extra.any.thing == 1 || w.spec.colour == 'red' || w.spec.replicas == 1.0)"),
		noCalls("controller: web, reconciler: node, namespace: shop, verb: delete, resource: pods, subresource: none, name: web-*"),
		noCalls("service: billing"),
		none("widgets", "spec: {size: 1, port: 80, colour: red, extra: {any: [thing]}, limits: {a: true}}, metadata: {labels: {a: b}}"),
		none("pods", "spec: {nodeName: b, containers: [{resources: {limits: {cpu: 1}}}]}, status: {phase: ''}"),
		never("call.verb == 'delete' && call.resource == 'pods' || call.verb == 'create' && call.subresource == 'eviction'"),
		never("list('pods').exists(p, p.spec.containers.exists(c, c.image in ['nginx:2', 'nginx:1a']))"),
		never("list('pods').map(p, p.spec.nodeName == 'x', p.metadata).exists(m, m.?name.optMap(n, n + 'x') == optional.of('y'))"),
		none("pods", "metadata: {labels: {app: web-b, zone: null}}"),
		expect("object: pod/web-1, absent: true"),
		expect("object: node/b, absent: true"),
		expect("object: cm/settings, namespace: default, absent: true"),
		expect("objects: pods, namespace: '*', selector: app=db, count: 0"),
		"pods: [{selector: app=web, image: 'nginx:1', namespace: default, startAfter: 1s}]",
		"pods: [{initContainer: setup, outcome: succeed}, {selector: app=web, startAfter: 1s}]",
		"steps: [{patch: {object: secret/s, merge: {stringData: {a: b}}}}]",
		"generated: true\n" + noCalls("namespace: shpo"),
	} {
		if result := run(t, 2, text); !result.Passed() || len(result.Warnings) > 0 {
			t.Errorf("%s\ngot %s%+v", text, result, result.Warnings)
		}
	}
}

func TestRecordsHaveTheFieldsThatConditionsSee(t *testing.T) {
	for variable, record := range lint.Records {
		fields := record.FieldNames()
		condition := fmt.Sprintf("size(%s) == %d && %[1]s.all(k, k in ['%[3]s'])", variable, len(fields), strings.Join(fields, "', '"))
		if result := run(t, 2, fmt.Sprintf("invariants: [{name: x, always: %q}]", condition)); !result.Passed() {
			t.Error(result)
		}
	}
}
