package checks_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// turn is one reconcile of a ConfigMap that exists.
type turn struct {
	client.Client
	ctx    context.Context
	m      *corev1.ConfigMap
	result ctrl.Result
}

// syncs is a manager "c" that watches ConfigMaps and nothing else.
func syncs(sync func(*turn) error) sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				r := &turn{Client: mgr.GetClient(), ctx: ctx, m: &corev1.ConfigMap{}}
				if err := r.Get(ctx, req.NamespacedName, r.m); err != nil || req.Name != "m" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				err := sync(r)
				return r.result, err
			}))
	})
}

func (r *turn) owned(name string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(r.m, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	return metav1.ObjectMeta{Namespace: r.m.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*owner}}
}

func (r *turn) makeChild() error {
	return client.IgnoreAlreadyExists(r.Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.owned("child")}))
}

// copiesSecret reads the Secret s, which it does not watch.
func copiesSecret(r *turn) error {
	var secret corev1.Secret
	if err := r.Get(r.ctx, client.ObjectKey{Namespace: "default", Name: "s"}, &secret); err != nil {
		return err
	}
	return sets("colour", secret.Labels["colour"])(r.ctx, r.Client, r.m)
}

const (
	twoObjects = `
controllers: [c]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {k: v}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {colour: red}}}
`
	recoloured  = "steps: [settle, {patch: {object: secret/s, merge: {metadata: {labels: {colour: blue}}}}}, settle, {delete: cm/m}, settle]\n"
	deletedLast = "steps: [settle, {delete: cm/m}, settle]\n"
	failsUpdate = "schedule: [{fail: {call: {controller: c, verb: update}, code: 500}}]\n"
	failsCreate = "schedule: [{fail: {call: {controller: c, verb: create}, code: 500}}]\n"
)

func inFormat(t *testing.T, version int, text string) *scenarios.Scenario {
	t.Helper()
	sc := parse(t, text)
	sc.Version = version
	return sc
}

// verdictOf sums up a run as its outcome, the name of its finding, and those of its warnings.
func verdictOf(verdict replay.Verdict) string {
	summary := string(verdict.Outcome)
	if len(verdict.Findings) > 0 {
		summary += " " + verdict.Findings[0].Name
	}
	for _, warning := range verdict.Warnings {
		summary += ", warning " + warning.Name
	}
	return summary
}

func wantVerdict(t *testing.T, sc *scenarios.Scenario, option sim.Option, verdict string, texts ...string) *sim.Result {
	t.Helper()
	result := sim.Run(t, sc, option)
	if got := verdictOf(result.Verdict); got != verdict {
		t.Errorf("want %s, got %s:\n%s", verdict, got, result)
	}
	for _, text := range texts {
		if !strings.Contains(result.String(), text) {
			t.Errorf("the report lacks %q:\n%s", text, result)
		}
	}
	return result
}

func search(t *testing.T, sc *scenarios.Scenario, option sim.Option, runs int) *explore.Result {
	t.Helper()
	executor := explore.InProcess(runner.NewProgram([]sim.Option{option}))
	result, err := explore.Search(t.Context(), executor, sc, explore.Options{Runs: runs, FailFast: true, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func dropsUpdateError(r *turn) error {
	_ = sets("k", "done")(r.ctx, r.Client, r.m)
	return nil
}

func TestALastDeleteHidesNothing(t *testing.T) {
	for check, c := range map[string]struct {
		text string
		sync func(*turn) error
		says string
	}{
		"same-outcome":   {deletedLast + failsUpdate, dropsUpdateError, `configmap/m settles with data.k "v"`},
		"no-lost-wakeup": {recoloured, copiesSecret, "at the settle of step 3"},
	} {
		t.Run(check, func(t *testing.T) {
			text := twoObjects + c.text + "checks: [" + check + "]\n"
			wantVerdict(t, inFormat(t, 1, text), syncs(c.sync), "passed")
			wantVerdict(t, inFormat(t, 2, text), syncs(c.sync), "violated "+check, c.says)
			wantVerdict(t, inFormat(t, 1, text+"settle: {judge: every}"), syncs(c.sync), "violated "+check)
			wantVerdict(t, inFormat(t, 2, text+"settle: {judge: last}"), syncs(c.sync), "passed")
		})
	}
}

func TestASearchJudgesEverySettleInFormat1(t *testing.T) {
	for steps, sync := range map[string]func(*turn) error{deletedLast: dropsUpdateError, recoloured: copiesSecret} {
		result := search(t, parse(t, twoObjects+steps), syncs(sync), 30)
		if result.Outcome != replay.Violated {
			t.Fatalf("%s: got %s", steps, result.Outcome)
		}
		saved, err := scenarios.Load(result.Failures[0].File)
		if err != nil {
			t.Fatal(err)
		}
		wantVerdict(t, saved, syncs(sync), "violated "+result.Failures[0].Finding.Name)
	}
}

func TestProbingASettleLeavesTheRestOfTheRunAlone(t *testing.T) {
	counts := syncs(func(r *turn) error {
		account := corev1.ServiceAccount{ObjectMeta: r.owned("child")}
		_, err := ctrl.CreateOrUpdate(r.ctx, r.Client, &account, func() error {
			var n int
			_, _ = fmt.Sscan(account.Labels["syncs"], &n)
			account.Labels = map[string]string{"syncs": fmt.Sprint(n + 1)}
			return nil
		})
		return err
	})
	history := func(result *sim.Result) (lines []string) {
		for _, event := range result.Log().Events {
			if event.Type == replay.Compared || event.Type == replay.Settled && event.Settling.Final {
				break
			}
			lines = append(lines, event.String())
		}
		return lines
	}
	text := twoObjects + "steps: [settle, {crash: {controller: c}}, settle, {delete: cm/m}]\n"
	plain := wantVerdict(t, inFormat(t, 2, text), counts, "passed")
	probed := wantVerdict(t, inFormat(t, 2, text+"checks: [no-lost-wakeup, same-outcome]"), counts, "passed")
	if a, b := strings.Join(history(plain), "\n"), strings.Join(history(probed), "\n"); a != b {
		t.Errorf("without probes:\n%s\nwith them:\n%s", a, b)
	}
}

func TestTheLogIsThatOfTheRunThatFailedItsProbe(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	program, sc := runner.NewProgram([]sim.Option{syncs(copiesSecret)}), inFormat(t, 2, twoObjects+recoloured+"checks: [no-lost-wakeup]")
	var piped bytes.Buffer
	runner.Run(program, sc, runner.Options{Log: &piped})
	runner.Run(program, sc, runner.Options{Log: file})
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if stored, err := os.ReadFile(file.Name()); err != nil || !bytes.Equal(stored, piped.Bytes()) {
		t.Errorf("a file and a pipe got different logs (%v)", err)
	}
	if log, err := replay.ReadLog(&piped); err != nil || verdictOf(*log.Verdict()) != "violated no-lost-wakeup" {
		t.Errorf("the log is not the failure's (%v)", err)
	}
}

func TestASlowRetryIsWaitedFor(t *testing.T) {
	// retries comes back late after an error, and then does its work or forgets it.
	retries := func(after time.Duration, forgets bool) sim.Option {
		return sim.Manager("c", func(mgr ctrl.Manager) error {
			failed := false
			return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
				Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
					r := &turn{Client: mgr.GetClient(), ctx: ctx, m: &corev1.ConfigMap{}}
					if req.Name == "m" && r.Get(ctx, req.NamespacedName, r.m) == nil && (!failed || !forgets) && r.makeChild() != nil {
						failed, r.result.RequeueAfter = true, after
					}
					return r.result, nil
				}))
		})
	}
	const text = twoObjects + failsCreate + "checks: [same-outcome]\n"
	wantVerdict(t, parse(t, text), retries(time.Hour, true), "violated same-outcome", "serviceaccount/child is missing")
	wantVerdict(t, parse(t, text), retries(time.Hour, false), "passed", "same-outcome 1")
	wantVerdict(t, parse(t, text+"settle: {quiet: 1m}"), retries(5*time.Minute, false), "passed", "same-outcome 1")
	wantVerdict(t, inFormat(t, 2, text+deletedLast), retries(time.Hour, false), "passed", "same-outcome 2")

	t.Run("what the time alone changes is no difference", func(t *testing.T) {
		wantVerdict(t, parse(t, text), syncs(func(r *turn) error {
			r.result.RequeueAfter = time.Hour
			if r.makeChild() == nil && time.Since(r.m.CreationTimestamp.Time) > 45*time.Minute {
				return sets("k", "old")(r.ctx, r.Client, r.m)
			}
			return nil
		}), "passed", "same-outcome 1")
	})
	t.Run("a search that never compares is inconclusive", func(t *testing.T) {
		sc := parse(t, twoObjects+"explore: {only: [fail], resources: [serviceaccounts]}")
		if result := search(t, sc, retries(1000*time.Hour, true), 4); result.Outcome != replay.Inconclusive {
			t.Errorf("got %s", result.Outcome)
		}
	})
}

func TestFaultsInsideAnInterleaveAreNotInTheBaseline(t *testing.T) {
	const steps = `steps:
  - interleave: {before: {controller: c, verb: create}, steps: [{fail: {call: {controller: c, verb: update}, code: 500}}]}
checks: [same-outcome]`
	wantVerdict(t, parse(t, twoObjects+steps), syncs(func(r *turn) error {
		if err := r.makeChild(); err != nil {
			return err
		}
		return dropsUpdateError(r)
	}), "violated same-outcome")
}

func TestAStepThatMissesAChildFailsTheRun(t *testing.T) {
	careless := syncs(func(r *turn) error { _ = r.makeChild(); return nil })
	for _, step := range []string{"{delete: sa/child}", "{patch: {object: sa/child, merge: {metadata: {labels: {a: b}}}}}"} {
		text := twoObjects + failsCreate + "checks: [same-outcome]\nsteps: [{wait: 1m}, " + step + "]"
		wantVerdict(t, parse(t, text), careless, "violated same-outcome", "serviceaccount/child was never made, so step 2")
		wantVerdict(t, parse(t, text), syncs((*turn).makeChild), "passed")
	}
}

func TestAStepThatMissesAGeneratedNameBlamesNobody(t *testing.T) {
	generates := syncs(func(r *turn) error {
		child := &corev1.ServiceAccount{ObjectMeta: r.owned("")}
		child.GenerateName = "child-"
		return r.Create(r.ctx, child)
	})
	program := runner.NewProgram([]sim.Option{generates})
	name := runner.Run(program, parse(t, twoObjects), runner.Options{}).State.List("serviceaccounts")[0].Meta().GetName()
	sc := parse(t, twoObjects+"checks: [same-outcome]\nschedule: [{shuffle: 7}]\nsteps: [settle, {delete: sa/"+name+"}]")
	sc.Generated = true
	if verdict := runner.Run(program, sc, runner.Options{}).Verdict; verdict.Outcome != replay.Inconclusive {
		t.Errorf("got %+v", verdict)
	}
}

func TestAnObjectMayBeSkippedOnlyIfFaultsOutlastIt(t *testing.T) {
	forAMinute := func(handle func(error) error) sim.Option {
		return syncs(func(r *turn) error {
			if left := time.Until(r.m.CreationTimestamp.Add(time.Minute)); left > 0 {
				r.result.RequeueAfter = left
				return handle(r.makeChild())
			}
			return client.IgnoreNotFound(r.Delete(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.owned("child")}))
		})
	}
	const history = twoObjects + "checks: [same-outcome]\nschedule: [{fail: {call: {controller: c, verb: create}, code: 500, times: 14}}]"
	wantVerdict(t, parse(t, history), forAMinute(func(err error) error { return err }), "passed")
	wantVerdict(t, parse(t, history), forAMinute(func(error) error { return nil }), "violated same-outcome", "came and went 0 times")
}

func TestTheStatusOfAnObjectThatOthersHoldIsNotCompared(t *testing.T) {
	const history = twoObjects + `  - {apiVersion: v1, kind: Service, metadata: {name: s, finalizers: [example.com/other]}, spec: {ports: [{port: 80}]}}
checks: [same-outcome]
steps: [settle, {delete: service/s}]
` + failsCreate
	tells := syncs(func(r *turn) error {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "s"}}
		err := r.makeChild()
		if err != nil {
			const down = `{"status": {"conditions": [{"type": "Up", "status": "False", "reason": "Down", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`
			_ = r.Status().Patch(r.ctx, service, client.RawPatch("application/merge-patch+json", []byte(down)))
		}
		return err
	})
	sc := parse(t, history+"settle: {judge: last}")
	wantVerdict(t, sc, tells, "passed")
	sc.Steps = sc.Steps[:1]
	wantVerdict(t, sc, tells, "violated same-outcome", "status.conditions[Up]")
}

func TestWhatAScenarioSaysOfADefaultCheckHoldsForItsBaselineAndItsLog(t *testing.T) {
	refused := syncs(func(r *turn) error {
		if err := sets("k", "done")(r.ctx, r.Client, r.m); err != nil {
			return errors.Join(err, r.makeChild())
		}
		return r.Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.owned("Not_A_Name")})
	})
	const text = twoObjects + `steps:
  - settle
  - fail: {call: {controller: c, verb: update}, code: 500}
  - patch: {object: cm/m, merge: {data: {k: again}}}
`
	for _, entry := range []string{"off: true", "waive: [{controller: c}]", "level: warning"} {
		t.Run(entry, func(t *testing.T) {
			sc := inFormat(t, 2, text+"checks: [same-outcome, {name: no-refused-writes, "+entry+"}]")
			result := sim.Run(t, sc, refused)
			if got := verdictOf(result.Verdict); !strings.HasPrefix(got, "violated same-outcome") {
				t.Errorf("the run is %s", got)
			}
			if verdict, err := checks.Log(result.Log(), sc, nil); err != nil || verdict.Outcome == replay.Violated {
				t.Errorf("its log is judged %+v, %v", verdict, err)
			}
		})
	}
}
