package report_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// labeller labels each node and gives it a ConfigMap. handle decides what becomes of the create's error.
// It returns the run's log and the line of the create.
func labeller(t *testing.T, text string, handle func(error) error) (log *replay.Log, source string) {
	t.Helper()
	const head = "version: 1\ncontrollers: [c]\nobjects: [{apiVersion: v1, kind: Node, metadata: {name: a}}]\n"
	scenario, err := scenarios.Parse([]byte(head+text), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	log = sim.Run(t, scenario, sim.Manager("c", func(mgr ctrl.Manager) error {
		c := mgr.GetClient()
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(reconcile.Func(func(ctx context.Context, r ctrl.Request) (ctrl.Result, error) {
			var node corev1.Node
			if err := c.Get(ctx, r.NamespacedName, &node); err != nil || node.Labels["done"] != "" {
				return ctrl.Result{}, err
			}
			_, _, line, _ := runtime.Caller(0)
			err := c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: r.Name}})
			source = fmt.Sprintf("internal/report/clues_test.go:%d", line+1)
			if err := handle(client.IgnoreAlreadyExists(err)); err != nil {
				return ctrl.Result{}, err
			}
			metav1.SetMetaDataLabel(&node.ObjectMeta, "done", "yes")
			return ctrl.Result{}, c.Update(ctx, &node)
		}))
	})).Log()
	return log, source
}

func textOf(log *replay.Log) string {
	var text strings.Builder
	report.Text(&text, log, report.Options{})
	return text.String()
}

func returned(err error) error { return err }
func dropped(error) error      { return nil }

const (
	refusedOnce   = "schedule: [{fail: {call: {verb: create, resource: configmaps}, code: 500}}]\n"
	expectsConfig = "steps: [settle, {expect: {object: configmap/a}}]\n"
)

func TestCallsAndCachedReadsKnowTheirLine(t *testing.T) {
	log, source := labeller(t, "", returned)
	got := map[string]string{}
	for _, event := range log.Events {
		if event.Call != nil && event.Hosted() {
			got[event.Call.Verb] = event.Call.Source
		}
	}
	if got["create"] != source || !strings.HasPrefix(got["get"], "internal/report/clues_test.go:") || got["get"] == source || got["watch"] != "" {
		t.Errorf("the create is at %s, and the log has %v", source, got)
	}
}

func TestMovedLineIsNoDivergence(t *testing.T) {
	log, _ := labeller(t, refusedOnce, func(err error) error { panic(err) })
	var written strings.Builder
	if _, err := log.WriteTo(&written); err != nil {
		t.Fatal(err)
	}
	for pattern, with := range map[string]string{`\.go:\d+`: ".go:1", `,"source":"[^"]*"`: ""} {
		text := regexp.MustCompile(pattern).ReplaceAllString(written.String(), with)
		other, err := replay.ReadLog(strings.NewReader(text))
		if err != nil || text == written.String() {
			t.Fatalf("%s changed nothing (%v)", pattern, err)
		}
		if divergence := report.Divergence(other, log); divergence != nil {
			t.Errorf("%s: %+v", pattern, divergence)
		}
	}
}

func TestOnlyAnErrorThatWasDroppedIsCalledSo(t *testing.T) {
	log, source := labeller(t, refusedOnce+expectsConfig, dropped)
	if text := textOf(log); !strings.Contains(text, source+":\n    the error of create configmap/a (#") || !strings.Contains(text, "was dropped") {
		t.Error(text)
	}
	log, _ = labeller(t, refusedOnce+expectsConfig, reconcile.TerminalError)
	if text := textOf(log); !strings.Contains(text, "was made terminal") {
		t.Error(text)
	}
	log, _ = labeller(t, refusedOnce+"steps: [settle, {expect: {object: configmap/b}}]", returned)
	if text := textOf(log); strings.Contains(text, "dropped") || !strings.Contains(text, source+":\n    the fault struck") {
		t.Error(text)
	}
}

func TestCachedReadsOfOneInstantAreNotGivenAnOrder(t *testing.T) {
	scenario, err := scenarios.Parse([]byte(`
version: 2
controllers: [c]
objects: [{apiVersion: v1, kind: Node, metadata: {name: a}}]
`), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		// live has the get go to the server, which puts it in order.
		live bool
		want []string
	}{
		{false, []string{
			"list services (cached) is among the last calls", "get configmap/a (cached) is among the last calls",
		}},
		{true, []string{"get configmap/a is the last call"}},
	} {
		log := sim.Run(t, scenario, sim.Manager("c", func(mgr ctrl.Manager) error {
			var reader client.Reader = mgr.GetClient()
			if test.live {
				reader = mgr.GetAPIReader()
			}
			// The log has the cached get before the list.
			sync := reconcile.Func(func(ctx context.Context, r ctrl.Request) (ctrl.Result, error) {
				if err := mgr.GetClient().List(ctx, &corev1.ServiceList{}); err != nil {
					return ctrl.Result{}, err
				}
				key := client.ObjectKey{Namespace: "default", Name: r.Name}
				return ctrl.Result{}, reader.Get(ctx, key, &corev1.ConfigMap{})
			})
			return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(sync)
		})).Log()
		var end *replay.Event
		for _, event := range log.Events {
			if event.Type == replay.Ended {
				end = event
			}
		}
		for where, evidence := range map[string][]int{
			" of the reconcile below.":     {end.Seq},
			" from the controller's code.": nil,
		} {
			finding := replay.Finding{Outcome: replay.Warned, Name: "undone", Event: end.Seq, Evidence: evidence}
			verdict := &replay.Verdict{Outcome: replay.Passed, Warnings: []replay.Finding{finding}}
			var got []string
			for _, pointer := range report.NewResult(log, report.Options{Verdict: verdict}).Warnings[0].Code {
				text := regexp.MustCompile(` \(#\d+\)`).ReplaceAllString(pointer.Text, "")
				got = append(got, strings.TrimSuffix(text, where))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q%s", got, test.want, where)
			}
		}
	}
}

func TestWriteShowsItsFieldsAndHoldsFold(t *testing.T) {
	log, _ := labeller(t, "schedule: [{hold: {call: {controller: c}, for: 1100ms, every: true}}]\nsteps: [settle, {expect: {object: node/a, absent: true}}]", returned)
	text := textOf(log)
	if !regexp.MustCompile(`metadata.labels.*done.*"yes"`).MatchString(text) {
		t.Errorf("the label is not shown:\n%s", text)
	}
	if strings.Count(text, "fault: hold") != 1 || !strings.Contains(text, " times)") {
		t.Errorf("want one line for the holds:\n%s", text)
	}
}

func TestFailedExpectShowsTheErrorThatRepeats(t *testing.T) {
	log, _ := labeller(t, "steps: [{expect: {object: node/a, match: {metadata: {labels: {done: 'yes'}}}, within: 10s}}]", func(error) error { return errors.New("no licence") })
	if text := textOf(log); !regexp.MustCompile(`error: no licence.*\(\d+ times\)`).MatchString(text) {
		t.Error(text)
	}
}

func TestWarningsAndLinesReachEveryReport(t *testing.T) {
	log, source := labeller(t, refusedOnce+"checks: [{name: same-outcome, level: warning}]", dropped)
	reports := everyReport(t, log)
	file, line, _ := strings.Cut(source, ":")
	for format, want := range map[string]string{
		"annotations": "::warning file=" + file + ",line=" + line + ",title=WARN",
		"junit":       "<system-err>WARN same-outcome",
		"summary":     "| WARN |",
		"json":        `"source": "` + source,
	} {
		if !strings.Contains(reports[format], want) {
			t.Errorf("%s lacks %q:\n%s", format, want, reports[format])
		}
	}
	var summary strings.Builder
	if report.Summary(&summary, []report.Result{report.NewResult(log, report.Options{})}, false); !strings.Contains(summary.String(), "1 passed; 1 warning\n  warning  s  same-outcome") {
		t.Error(summary.String())
	}
}
