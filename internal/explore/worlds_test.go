package explore_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// keepConfig stores data in the widget's ConfigMap, as update makes it from what is there.
func (p *pass) keepConfig(name string, update func(data map[string]string)) error {
	config := &corev1.ConfigMap{ObjectMeta: p.child(name)}
	_, err := controllerutil.CreateOrUpdate(p.ctx, p.Client, config, func() error {
		if config.Data == nil {
			config.Data = map[string]string{}
		}
		update(config.Data)
		return nil
	})
	return err
}

func (p *pass) keepSize() error {
	return p.keepConfig("w", func(data map[string]string) { data["size"] = strconv.Itoa(p.size()) })
}

// neverShrinks has a bug that only a size of 0, set later, shows.
func neverShrinks(p *pass) error {
	return p.keepConfig("w", func(data map[string]string) {
		if p.size() > 0 {
			data["size"] = strconv.Itoa(p.size())
		}
	})
}

func TestSameAsFreshAllowsForWhatAChangeCannotUndo(t *testing.T) {
	const history = oneWidget + "  - settle\n  - patch: {object: widget/w, merge: {spec: {size: 0}}}\nchecks: [same-as-fresh]"
	andSize := func(first func(*pass) error) func(*pass) error {
		return func(p *pass) error { return cmp.Or(client.IgnoreAlreadyExists(first(p)), p.keepSize()) }
	}
	whileLarge := func(object func(*pass) client.Object) func(*pass) error {
		return andSize(func(p *pass) error {
			if p.size() == 0 {
				return nil
			}
			return p.Create(p.ctx, object(p))
		})
	}
	for name, test := range map[string]struct {
		sync  func(*pass) error
		fails bool
	}{
		"a value that stays": {neverShrinks, true},
		"a child that stays": {whileLarge(func(p *pass) client.Object { return &corev1.ConfigMap{ObjectMeta: p.child("extra")} }), true},
		"a kept password":    {whileLarge(func(p *pass) client.Object { return &corev1.Secret{ObjectMeta: p.child("password")} }), false},
		"a generated value": {andSize(func(p *pass) error {
			return p.Create(p.ctx, &corev1.ConfigMap{ObjectMeta: p.child("token"), Data: map[string]string{"token": rand.String(8)}})
		}), false},
		"numbered revisions": {func(p *pass) error {
			return p.keepConfig(fmt.Sprint("w-", p.widget.GetGeneration()), func(data map[string]string) { data["size"] = strconv.Itoa(p.size()) })
		}, false},
		"a paused resource": {func(p *pass) error {
			if p.size() == 0 {
				return nil
			}
			return p.keepSize()
		}, false},
		"a status that says so": {func(p *pass) error {
			if p.widget.GetGeneration() > 1 {
				return p.report("message", "the size cannot be changed")
			}
			return p.keepSize()
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := runner.Run(widgets(test.sync), parse(t, history), runner.Options{}).Verdict
			if failed := gate.Breaks(verdict, "same-as-fresh"); failed != test.fails || !failed && verdict.Outcome != replay.Passed {
				t.Errorf("got %+v", verdict)
			}
		})
	}
}

func searchInputs(t *testing.T, executor explore.Executor, fields string) *explore.Result {
	t.Helper()
	sc := parse(t, oneWidget+"explore: {only: [input], fields: ["+fields+"]}")
	return searchScenario(t, executor, sc, explore.Options{Runs: 24})
}

func TestAScenarioPinsAFieldOrSuppliesItsValues(t *testing.T) {
	executor := explore.InProcess(widgets(neverShrinks))
	if text := printed(searchInputs(t, executor, "")); !strings.Contains(text, "FAIL widgets: same-as-fresh") ||
		!strings.Contains(text, "What the search changed: before shrinking, spec.size was taken out.") ||
		!strings.Contains(text, "fields varied: Widget spec.size") {
		t.Error(text)
	}
	if result := searchInputs(t, executor, "{path: spec.size, pin: true}"); result.Outcome != replay.Passed || result.Reach.Varied != nil {
		t.Error(printed(result))
	}
	result := searchInputs(t, executor, "{path: spec.size, values: [5, 7]}")
	if result.Outcome != replay.Passed || !slices.Equal(result.Reach.Varied, []string{"Widget spec.size"}) {
		t.Error(printed(result))
	}
}

func TestChangesThatShrinkingMayHaveUndoneAreToldAsFound(t *testing.T) {
	// The twin's mere presence breaks it, so shrinking cuts the deletion that the variation tells of.
	program := widgets(func(p *pass) error {
		if p.widget.GetName() != "w" {
			panic("a twin")
		}
		return p.makeConfig()
	})
	for shrinkTime, want := range map[time.Duration]string{
		time.Minute:     "What the search changed: before shrinking, widget/w got a twin, which was then deleted.",
		time.Nanosecond: "What the search changed: widget/w got a twin, which was then deleted.",
	} {
		options := explore.Options{FailFast: true, ShrinkTime: shrinkTime}
		result := searchScenario(t, explore.InProcess(program), parse(t, oneWidget+"explore: {only: [twin]}"), options)
		if len(result.Failures) != 1 {
			t.Fatal(printed(result))
		}
		file, err := os.ReadFile(result.Failures[0].File)
		if err != nil || !strings.Contains(string(file), want) || !strings.Contains(printed(result), want) {
			t.Errorf("want %q (%v):\n%s\n%s", want, err, printed(result), file)
		}
	}
}

func TestASearchNamesTheFieldsThatChangedNothing(t *testing.T) {
	for inert, sync := range map[int]func(*pass) error{0: (*pass).keepSize, 1: (*pass).makeConfig} {
		if result := searchInputs(t, explore.InProcess(widgets(sync)), ""); len(result.Reach.Inert) != inert {
			t.Error(printed(result))
		}
	}
}

func TestARefusedWriteIsJudgedByWhatTheUserIsTold(t *testing.T) {
	for name, test := range map[string]struct {
		tell             func(p *pass, refusal error) error
		failed, warnings int
	}{
		"nothing":    {func(*pass, error) error { return nil }, 1, 0},
		"the status": {func(p *pass, refusal error) error { return p.report("message", refusal.Error()) }, 0, 0},
		"an Event": {func(p *pass, refusal error) error {
			about := corev1.ObjectReference{Kind: "Widget", Namespace: "default", Name: "w"}
			return client.IgnoreAlreadyExists(p.Create(p.ctx, &corev1.Event{
				ObjectMeta: p.child("w.1"), InvolvedObject: about, Type: corev1.EventTypeWarning, Message: refusal.Error(),
			}))
		}, 0, 1},
	} {
		verdict := runner.Run(widgets(func(p *pass) error {
			refusal := p.Create(p.ctx, &corev1.ConfigMap{ObjectMeta: p.child("Not_A_Name")})
			return errors.Join(refusal, test.tell(p, refusal))
		}), parse(t, oneWidget+"  - expect: {object: widget/w}\nchecks: [no-refused-writes]"), runner.Options{}).Verdict
		if len(verdict.Findings) != test.failed || len(verdict.Warnings) != test.warnings {
			t.Errorf("told by %s: got %+v", name, verdict)
		}
	}
}

func TestAChildThatAResourcesSuccessorAdoptsIsItsOwn(t *testing.T) {
	const again = "{apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 2}}}"
	const edit = "{patch: {object: configmap/w, merge: {data: {size: edited}}}}"
	sc := parse(t, "standIns: {garbageCollector: false}\nsameEndAs: ["+again+"]\nsteps: ["+again+", settle, "+edit+", {delete: widget/w}, "+again+"]")
	verdict := runner.Run(widgets(func(p *pass) error {
		config := &corev1.ConfigMap{ObjectMeta: p.child("w"), Data: map[string]string{"size": "2"}}
		_, err := controllerutil.CreateOrUpdate(p.ctx, p.Client, config, func() error {
			config.OwnerReferences = p.child("w").OwnerReferences
			return nil
		})
		return err
	}), sc, runner.Options{}).Verdict
	if verdict.Outcome != replay.Passed || verdict.Stats.Judged["same-end"] == 0 {
		t.Errorf("got %+v", verdict)
	}
}

func TestWhatAControllerMakesAsItStartsIsNobodysChild(t *testing.T) {
	program := widgets(func(*pass) error { return nil }, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "certs"}})
	sc := parse(t, "explore: {only: [drift, twin]}"+strings.Replace(oneWidget, "steps:", "steps:\n  - wait: 1m", 1))
	result := searchScenario(t, explore.InProcess(program), sc, explore.Options{Runs: 8})
	if text := printed(result); !strings.HasPrefix(text, "PASS") || !strings.Contains(text, "twin") {
		t.Errorf("got:\n%s", text)
	}
}

func TestAHistoryThatEndsInAHeldDeletionIsNotCompared(t *testing.T) {
	held := strings.Replace(oneWidget, "{name: w}", "{name: w, finalizers: [example.com/other]}", 1)
	sc := parse(t, "explore: {only: [order, twin]}"+held+"  - settle\n  - delete: widget/w")
	result := searchScenario(t, explore.InProcess(widgets(func(p *pass) error {
		if p.widget.GetDeletionTimestamp() != nil {
			return nil
		}
		return p.keepConfig(p.widget.GetName(), func(map[string]string) {})
	})), sc, explore.Options{Runs: 12})
	if text := printed(result); !strings.HasPrefix(text, "PASS") || !strings.Contains(text, "twin") || !strings.Contains(text, "order") {
		t.Errorf("got:\n%s", text)
	}
}

func TestSameEndAllowsForADeletedChildAndAnInputThatCannotWork(t *testing.T) {
	const (
		apply   = "{apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 2}}}"
		zero    = "{patch: {object: widget/w, merge: {spec: {size: 0}}}}"
		deletes = "sameEndAs: [" + apply + "]\nsteps: [" + apply + ", settle, {delete: configmap/w}, {patch: {object: widget/w, merge: {spec: {size: 2}}}}]"
	)
	// once makes the child for a new widget, and then does as later says.
	once := func(later func(*pass) error) func(*pass) error {
		return func(p *pass) error {
			if p.result.RequeueAfter = time.Hour / 4; p.status()["phase"] == nil {
				return careful(p)
			}
			return later(p)
		}
	}
	for name, test := range map[string]struct {
		history string
		sync    func(*pass) error
		fails   bool
	}{
		"a child left deleted": {deletes, once(func(*pass) error { return nil }), false},
		"a child made again":   {deletes, once(careful), false},
		"a child taken to exist": {deletes, once(func(p *pass) error {
			return p.Get(p.ctx, client.ObjectKeyFromObject(p.widget), &corev1.ConfigMap{})
		}), true},
		"an input that cannot work": {"sameEndAs: [" + apply + ", settle, " + zero + "]\nsteps: [" + apply + ", " + zero + "]", func(p *pass) error {
			if p.size() == 0 {
				return p.report("phase", "Failed")
			}
			return careful(p)
		}, false},
	} {
		verdict := runner.Run(widgets(test.sync), parse(t, test.history), runner.Options{}).Verdict
		if failed := gate.Breaks(verdict, "same-end"); failed != test.fails || !failed && verdict.Outcome != replay.Passed {
			t.Errorf("%s: got %+v", name, verdict)
		}
	}
}

func TestANameThatIsDrawnByChanceIsNotTakenOver(t *testing.T) {
	for want, name := range map[string]func() string{"FAIL": func() string { return "w" }, "PASS": func() string { return rand.String(8) }} {
		program := widgets(func(p *pass) error {
			if p.status()["config"] != nil {
				return nil
			}
			config := name()
			return cmp.Or(p.keepConfig(config, func(data map[string]string) { data["size"] = "2" }), p.report("config", config))
		})
		sc := parse(t, "explore: {only: [nameTaken]}"+oneWidget)
		result := searchScenario(t, explore.InProcess(program), sc, explore.Options{Runs: 3})
		if text := printed(result); !strings.HasPrefix(text, want) || !strings.Contains(text, "nameTaken") {
			t.Errorf("want %s, got:\n%s", want, text)
		}
	}
}

func TestAnUnsetSwitchMayLeaveItsChild(t *testing.T) {
	keeps := widgets(func(p *pass) error {
		if p.widget.Object["spec"].(map[string]any)["extra"] != true {
			return p.keepSize()
		}
		return cmp.Or(p.keepSize(), p.keepConfig("extra", func(map[string]string) {}))
	})
	for value, want := range map[string]replay.Outcome{"null": replay.Passed, "false": replay.Violated} {
		history := strings.Replace(oneWidget, "size: 2", "size: 2, extra: true", 1) +
			"  - settle\n  - patch: {object: widget/w, merge: {spec: {extra: " + value + "}}}\nchecks: [same-as-fresh]"
		if verdict := runner.Run(keeps, parse(t, history), runner.Options{}).Verdict; verdict.Outcome != want {
			t.Errorf("%s: got %+v", value, verdict)
		}
	}
	// So a search that sets a switch must also make it false.
	result := searchInputs(t, explore.InProcess(keeps), "{path: spec.size, pin: true}, {path: spec.extra, values: [true]}")
	if text := printed(result); !strings.Contains(text, "spec.extra was true at first, and was then made false") {
		t.Error(text)
	}
}

func TestReplacingPodsThatNeverComeUp(t *testing.T) {
	const stuck = "pods: [{outcome: neverReady}]\n"
	for _, test := range []struct {
		rules string
		after time.Duration
		want  replay.Outcome
	}{
		{stuck, 5 * time.Minute, replay.Inconclusive},
		{stuck, 20 * time.Second, replay.Violated},
		{"", 5 * time.Minute, replay.Violated},
	} {
		replaces := widgets(func(p *pass) error {
			var pods corev1.PodList
			if err := p.children(&pods); err != nil || len(pods.Items) == 0 {
				return cmp.Or(err, p.makePod())
			}
			if p.result.RequeueAfter = test.after; time.Since(pods.Items[0].CreationTimestamp.Time) < test.after {
				return nil
			}
			return p.Delete(p.ctx, &pods.Items[0])
		})
		sc := parse(t, test.rules+"settle: {within: 1h}"+oneWidget)
		sc.Version = 2
		if verdict := runner.Run(replaces, sc, runner.Options{}).Verdict; verdict.Outcome != test.want || verdict.Findings[0].Name != "converges" {
			t.Errorf("%+v: got %+v", test, verdict)
		}
	}
}

func TestSameEndJudgesAControllerOfAnOutsideService(t *testing.T) {
	sc := parse(t, "sameEndAs: [settle]\nsteps: [settle]")
	verdict := runner.Run(runner.NewProgram([]sim.Option{sim.Process("widgets", func(ctx context.Context, env sim.Env) error {
		return env.Call(ctx, sim.ServiceCall{Service: "cloud", Verb: "create", Resource: "volumes", Name: "v"}, func() error { return nil })
	})}), sc, runner.Options{}).Verdict
	if verdict.Outcome != replay.Passed || verdict.Stats.Judged["same-end"] == 0 {
		t.Errorf("got %+v", verdict)
	}
}
