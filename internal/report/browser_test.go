package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// TestThePage shares one browser, whose start costs more than all the rest.
func TestThePage(t *testing.T) {
	b := startBrowser(t)
	for _, c := range []struct {
		name string
		log  func(*testing.T) *replay.Log
		test func(*tab, *replay.Log)
	}{
		{"opens at the violation", storedFailure, opensAtTheViolation},
		{"filters and explains", storedFailure, filtersAndExplains},
		{"shows markup as text", hostileRun, showsMarkupAsText},
		{"keeps few rows of a long run", gets(100_000), keepsFewRows},
		{"keeps the selection in its URL", storedFailure, keepsTheSelectionInItsURL},
		{"copies the command", storedFailure, copiesTheCommand},
		{"scrolls the detail by keys", gets(60), scrollsTheDetail},
		{"empties the filter on Escape", storedFailure, emptiesTheFilter},
		{"tells stale reads from own writes", staleRun, tellsStaleReads},
		{"compares lists item by item", listChanges, comparesLists},
		{"filters by kubectl's names", namedObjects, filtersByKubectlsNames},
		{"keeps both filter and selection", storedFailure, keepsFilterAndSelection},
		{"says how much of a reconcile is left out", gets(60), showsAWholeReconcile},
		{"counts what a cut-short log holds", cutShort, countsACutShortLog},
		{"points at the code", storedFailure, pointsAtTheCode},
		{"shows warnings", warnedRun, showsWarnings},
		{"shows outcomes in a narrow window", namedObjects, showsOutcomesWhenNarrow},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := c.log(t)
			c.test(b.open(t, log), log)
		})
	}
}

// seqOf finds the last event whose line holds the text.
func (p *tab) seqOf(log *replay.Log, text string) int {
	p.t.Helper()
	for _, event := range slices.Backward(log.Events) {
		if strings.Contains(event.String(), text) {
			return event.Seq
		}
	}
	p.t.Fatalf("no event has %q", text)
	return 0
}

const (
	selectedRow = `all("#rows .selected .seq")`
	// filteredRows leaves out a row that is there only because it is selected.
	filteredRows = `all("#rows .row:not(.outside) .action")`
)

func opensAtTheViolation(p *tab, _ *replay.Log) {
	p.want(`[one("#scroller").getAttribute("aria-activedescendant"), all("#inspector h2")]`, "event-55,#55 reconcile node/a ends")
	p.want(`[all("h3").includes("Why it woke"), all(".row.idle").length > 0, all(".row.cited.fault").length > 0]`, "true,true,true")
}

func filtersAndExplains(p *tab, _ *replay.Log) {
	p.want(`all("#lanes button").slice(0, 2)`, "scenario,maintenance")
	p.press("w")
	p.want(`all("#inspector h2, #inspector h3").slice(0, 2)`, "#50 reconcile node/a,Why it woke")
	p.click("#lanes button:last-child")
	p.want(`[...new Set(all("#rows .row:not(.outside) .actor"))]`, "kubelet")
	p.click("#lanes button:last-child")
	p.filter("secret/s")
	p.want(filteredRows, "load,step 2: delete secret/s")
}

func showsMarkupAsText(p *tab, _ *replay.Log) {
	p.want(`(events.forEach(event => select(event.n)), [document.images.length, all(".message")[0].includes("<img src=x")])`, "0,true")
}

// gets makes a run whose one pass reads that many times.
func gets(times int) func(*testing.T) *replay.Log {
	return func(t *testing.T) *replay.Log {
		return run(t, "settle: {quiet: 30h}", func(ctx context.Context, env sim.Env) error {
			for range times {
				_ = env.Client().Get(ctx, client.ObjectKey{Name: "a"}, &corev1.Node{})
				time.Sleep(time.Second)
			}
			return nil
		})
	}
}

func keepsFewRows(p *tab, _ *replay.Log) {
	p.press("End")
	p.want(`[events.length > 100000, all("#rows .row").length < 50, all("#rows .selected .action")]`, "true,true,verdict")
}

func keepsTheSelectionInItsURL(p *tab, _ *replay.Log) {
	p.click("#event-46")
	p.want("location.hash", "#46")
	p.press("ArrowDown")
	p.reload()
	p.want(selectedRow, "#47")
	p.press("w")
	p.want("location.hash", "#42")
	p.eval("history.back()")
	p.want(selectedRow, "#47")
	p.filter("no/a")
	p.reload()
	p.want(`[one("#object").value, `+selectedRow+`]`, "no/a,#47")
}

func copiesTheCommand(p *tab, _ *replay.Log) {
	p.click(".command button")
	p.want(`all(".command button")`, "Copied")
	p.eval(`one("#object").focus()`)
	p.send("Input.dispatchKeyEvent", params{"type": "keyDown", "commands": []string{"paste"}}, nil, "")
	p.want(`one("#object").value`, "simrun 'my drain.yaml'")
}

func scrollsTheDetail(p *tab, log *replay.Log) {
	seq := p.seqOf(log, "get node/a")
	p.resize(1400, 500)
	p.show(seq)
	p.click("#inspector h2")
	for _, keys := range [][2]string{{"ArrowDown", "ArrowUp"}, {"PageDown", "PageUp"}, {"End", "Home"}} {
		p.press(keys[0])
		p.want(`one("#inspector").scrollTop > 0`, "true")
		p.press(keys[1])
		p.want(`[one("#inspector").scrollTop, `+selectedRow+`]`, fmt.Sprintf("0,#%d", seq))
	}
	p.press("Escape")
	p.press("ArrowUp")
	p.want(selectedRow, fmt.Sprintf("#%d", seq-1))
}

func emptiesTheFilter(p *tab, _ *replay.Log) {
	whole := p.eval(`all("#count")`)
	p.filter("secret/s")
	p.want(`all("#count")`, "2 of 56 events")
	p.press("Escape")
	p.want(`[one("#object").value, document.activeElement.id, all("#count")]`, ",scroller,"+whole)
}

// staleRun has a reconcile whose cache lags: it reads config map "old" from the cache and then live, lists
// without seeing "new", and deletes "mine". While it waits, the scenario changes "later".
func staleRun(t *testing.T) *replay.Log {
	scenario, err := scenarios.Parse([]byte(`version: 1
controllers: [c]
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: later}}
  - {apiVersion: v1, kind: Secret, metadata: {name: mine}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {app: web}}}
steps:
  - lag: {controller: c, resource: configmaps, for: 1m}
  - patch: {object: cm/old, merge: {data: {a: b}}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {app: web}}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated}}
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a}}
  - wait: 5s
  - patch: {object: secret/later, merge: {metadata: {labels: {a: b}}}}
`), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return sim.Run(t, scenario, sim.Manager("c", func(mgr ctrl.Manager) error {
		if _, err := mgr.GetCache().GetInformer(context.Background(), &corev1.ConfigMap{}); err != nil {
			return err
		}
		done := false
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(reconcile.Func(
			func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
				if done {
					return ctrl.Result{}, nil
				}
				done = true
				defer time.Sleep(10 * time.Second)
				key := func(name string) client.ObjectKey { return client.ObjectKey{Namespace: "default", Name: name} }
				cached, live := mgr.GetClient(), mgr.GetAPIReader()
				return ctrl.Result{}, errors.Join(
					cached.Get(ctx, key("old"), &corev1.ConfigMap{}),
					cached.List(ctx, &corev1.ConfigMapList{}, client.MatchingLabels{"app": "web"}),
					live.Get(ctx, key("old"), &corev1.ConfigMap{}),
					live.Get(ctx, key("later"), &corev1.Secret{}),
					live.Get(ctx, key("mine"), &corev1.Secret{}),
					cached.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "mine"}}),
				)
			}))
	})).Log()
}

func tellsStaleReads(p *tab, log *replay.Log) {
	pass := log.Event(p.seqOf(log, "delete secret/mine")).Pass
	end := slices.IndexFunc(log.Events, func(e *replay.Event) bool { return e.Type == replay.Ended && e.Pass == pass }) + 1
	for _, seq := range []int{pass, end} {
		p.show(seq)
		p.want(`[...document.querySelectorAll("#inspector p > b")].map(b => b.parentNode.firstChild.textContent + " " + b.textContent)`,
			"configmap/old in default stale,configmap/new in default stale,secret/later in default changed since")
	}
	p.want(`all("#inspector .link").filter(text => text.includes("(cached)")).length`, "2")
}

func listChanges(t *testing.T) *replay.Log {
	return run(t, `standIns: {nodeLifecycle: false}
objects:
  - apiVersion: v1
    kind: Node
    metadata: {name: a, finalizers: [x.io/a, x.io/b, x.io/c]}
    status: {conditions: [{type: Ready, status: "True"}, {type: B, status: "True"}]}
steps:
  - patch: {object: node/a, subresource: status, json: [{op: add, path: /status/conditions/0, value: {type: A, status: "True"}}]}
  - patch:
      object: node/a
      subresource: status
      json: [{op: remove, path: /status/conditions/0}, {op: replace, path: /status/conditions/1/status, value: "False"}]
  - patch: {object: node/a, subresource: status, json: [{op: move, from: /status/conditions/0, path: /status/conditions/1}]}
  - patch: {object: node/a, merge: {metadata: {finalizers: [x.io/new, x.io/a, x.io/c]}}}
  - patch: {object: node/a, merge: {spec: {taints: [{key: k, effect: NoSchedule}]}}}`, creates())
}

func comparesLists(p *tab, log *replay.Log) {
	for i, want := range []string{
		"status.conditions[type=A]",
		"status.conditions[type=A],status.conditions[type=B].status",
		"status.conditions (order)",
		"metadata.finalizers[0],metadata.finalizers[1]",
		"spec.taints[key=k]",
	} {
		p.show(p.seqOf(log, fmt.Sprintf("step %d:", i+1)))
		p.want(`all("#inspector td:first-child")`, want)
		p.want(`all("#inspector td").some(text => text.includes("\n"))`, "false")
	}
}

const longName = "a-name-that-is-long-enough-to-fill-the-row-by-itself-and-then-some-more"

func namedObjects(t *testing.T) *replay.Log {
	return run(t, `objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: m2, namespace: shop}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets, shortNames: [wd]}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
steps:
  - fail: {call: {verb: get, resource: configmaps, name: m}, code: 500}
  - wait: 2s
  - expect: {object: cm/m}
  - expect: {object: cm/m2, namespace: shop}
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: m}}
  - stopKubelet: {node: a, for: 1s}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}`,
		func(ctx context.Context, env sim.Env) error {
			time.Sleep(2 * time.Second)
			for _, name := range []string{"m", longName} {
				_ = env.Client().Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, &corev1.ConfigMap{})
			}
			return nil
		})
}

func filtersByKubectlsNames(p *tab, _ *replay.Log) {
	const configMap = "load,step 1: fail get configmaps/m with 500,fault: fail,get configmap/m,step 3: expect cm/m"
	for text, want := range map[string]string{
		"cm/m": configMap, "ConfigMap/m": configMap, "configmaps m": configMap, "configmap/m in default": configMap,
		"cm/m2 -n shop":    "load,step 4: expect cm/m2",
		"wd":               "step 5: apply widget/m",
		"wd.example.com/m": "step 5: apply widget/m",
		"cm/none":          "",
	} {
		p.filter(text)
		p.want(filteredRows+" /* "+text+" */", want)
	}
	p.filter("no/a")
	p.want(filteredRows+`.filter(text => /kubelet/i.test(text))`, "step 6: stop the kubelet of a for 1s,fault: stopKubelet")
	p.filter("deploy/web")
	p.want(filteredRows+`[0]`, "step 7: apply deployment/web")
}

func keepsFilterAndSelection(p *tab, _ *replay.Log) {
	const state = `[one("#object").value, all("#count"), ` + selectedRow + `, all("#rows .outside .seq")]`
	p.filter("secret/s")
	p.want(state, "secret/s,2 of 56 events,#55,#55")
	p.click(`#findings a[href="#54"]`)
	p.want(state, "secret/s,2 of 56 events,#54,#54")
	p.press("ArrowUp")
	p.want(state, "secret/s,2 of 56 events,#22,")
}

func showsAWholeReconcile(p *tab, log *replay.Log) {
	const calls = `all("#inspector .link").filter(text => text.includes("get node/a")).length`
	p.show(p.seqOf(log, "get node/a") - 20)
	p.want(`[`+calls+`, all("#inspector button")]`, "25,Show 20 earlier,Show 17 more")
	p.click("#inspector button")
	p.click("#inspector button")
	p.want(`[`+calls+`, all("#inspector button")]`, "60,")
}

func cutShort(t *testing.T) *replay.Log {
	log := storedFailure(t)
	log.Events, log.Truncated = log.Events[:35], true
	return log
}

func countsACutShortLog(p *tab, _ *replay.Log) {
	p.want(`all(".stats")`, "5 reconciles, 8 calls, 1 fault fired, 1m31s of virtual time")
}

func showsOutcomesWhenNarrow(p *tab, log *replay.Log) {
	seq := p.seqOf(log, longName)
	for _, width := range []int{1400, 1200, 960, 700} {
		p.resize(width, 800)
		p.show(seq)
		p.want(fmt.Sprintf(`(box => [%d, box.x + 60 < one("#scroller").clientWidth, box.width > 60, document.elementFromPoint(box.x + 50, box.y + 5)?.className])`+
			`(one("#event-%d .outcome").getBoundingClientRect())`, width, seq), fmt.Sprintf("%d,true,true,outcome", width))
	}
}

func warnedRun(t *testing.T) *replay.Log {
	return run(t, "steps: [{expect: {objects: pods, namespace: none, count: 0}}]", creates())
}

func showsWarnings(p *tab, log *replay.Log) {
	p.want(`all("h1 span, .finding h2")`, "PASS,1 warning,Nothing failed,WARN scenario-can-fail")
	p.want(`all(".warning .evidence .seq")`, fmt.Sprintf("#%d", p.seqOf(log, "step 1")))
	p.want(`all("#rows .selected .flag")`, "found here")
}

// pointsAtTheCode gives the stored run, which is older than sources, those that a log has now.
func pointsAtTheCode(p *tab, _ *replay.Log) {
	const place = `"source":"internal/drain.go:42","calledFrom":"internal/node.go:7",`
	path := p.eval("decodeURIComponent(location.pathname)")
	page, err := os.ReadFile(path)
	text := strings.NewReplacer(
		`"subresource":"eviction",`, `"subresource":"eviction",`+place,
		`"findings":[{`, `"findings":[{"code":[{`+place+`"text":"it was refused"}],`,
	).Replace(string(page))
	if err := errors.Join(err, os.WriteFile(path, []byte(text), 0o600)); err != nil {
		p.t.Fatal(err)
	}
	p.reload()
	p.show(54)
	p.want(`all("#event-54 .source, #findings .source")`, "drain.go:42,drain.go:42")
	p.want(`all("#inspector code")`, "internal/drain.go:42,internal/node.go:7")
	p.want(`all(".pointer")`, "internal/drain.go:42, called from internal/node.go:7: it was refused")
}
