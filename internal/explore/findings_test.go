package explore_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const onlyErrors = "explore: {only: [fail], codes: [500]}\n"

func load(t *testing.T, file string) *scenarios.Scenario {
	t.Helper()
	saved, err := scenarios.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestShrinkingFollowsTheSearch(t *testing.T) {
	var phases []string
	var draft string
	result := search(t, explore.InProcess(widgets(careless)), longHistory, explore.Options{
		Runs:     30,
		Progress: func(p explore.Progress) { phases = append(phases, p.Phase) },
		Found: func(f explore.Failure) {
			phases, draft = append(phases, "found"), f.File
			if verdict := runner.Run(widgets(careless), load(t, draft), runner.Options{}).Verdict; verdict.Outcome != replay.Violated {
				t.Errorf("the file that was announced gives %+v", verdict)
			}
		},
	})
	phases = slices.Compact(phases)
	if !slices.Contains(phases, "found") || !slices.Equal(phases[len(phases)-2:], []string{"sweep", "shrink"}) || slices.Index(phases, "shrink") < len(phases)-1 {
		t.Errorf("the phases were %v:\n%s", phases, printed(result))
	}
	if _, err := os.Stat(draft); err == nil {
		t.Errorf("%s was left behind", draft)
	}
}

func TestProgressSaysWhichFindingIsBeingShrunk(t *testing.T) {
	var last explore.Progress
	options := explore.Options{FailFast: true, Progress: func(p explore.Progress) { last = p }}
	search(t, explore.InProcess(widgets(careless)), longHistory, options)
	if last.Shrinking != 1 || last.ToShrink != 1 || last.Tries == 0 {
		t.Errorf("got %+v", last)
	}
}

func TestShrinkingKeepsToItsBudget(t *testing.T) {
	result := search(t, explore.InProcess(widgets(careless)), longHistory, explore.Options{FailFast: true, ShrinkTime: time.Nanosecond})
	if failure := result.Failures[0]; failure.Shrunk != failure.Found || !strings.Contains(printed(result), "--shrink-time") {
		t.Error(printed(result))
	}
}

func TestFailFastStopsAtAnyFailure(t *testing.T) {
	workers := newPool(widgets(careful), 2)
	workers.intercept = func(trial string) *explore.Reply {
		if !strings.Contains(trial, "loseReply") {
			return nil
		}
		limit := replay.Finding{Outcome: replay.Inconclusive, Name: "limit"}
		return &explore.Reply{Verdict: replay.Verdict{Outcome: replay.Inconclusive, Findings: []replay.Finding{limit}}}
	}
	if result := search(t, workers, oneWidget, explore.Options{Runs: 40, FailFast: true}); len(result.Failures) != 1 || result.Runs != result.Failures[0].FirstRun {
		t.Error(printed(result))
	}
}

func TestPassSaysHowMuchOfTheSweepItCovered(t *testing.T) {
	for runs, want := range map[int]string{2: "that is only ", 12: "that is all of the sweep"} {
		if text := printed(search(t, explore.InProcess(widgets(careful)), oneWidget+onlyErrors, explore.Options{Runs: runs})); !strings.Contains(text, want) {
			t.Errorf("want %q:\n%s", want, text)
		}
	}
}

func TestWarningIsShrunkAndSavedAndPasses(t *testing.T) {
	rest := longHistory + onlyErrors + "checks: [{name: same-outcome, level: warning}, {name: no-lost-wakeup, off: true}]"
	result := search(t, explore.InProcess(widgets(careless)), rest, explore.Options{Runs: 8, FailFast: true})
	if result.Outcome != replay.Passed || len(result.Warnings) != 1 || result.Runs != 8 || result.Warnings[0].Shrunk.Steps != 1 {
		t.Fatal(printed(result))
	}
	if verdict := runner.Run(widgets(careless), load(t, result.Warnings[0].File), runner.Options{}).Verdict; verdict.Outcome != replay.Passed || len(verdict.Warnings) != 1 {
		t.Errorf("the saved file gives %+v", verdict)
	}
	result = search(t, explore.InProcess(widgets(careless)), rest, explore.Options{Runs: 8, FailFast: true, Strict: true})
	if text := printed(result); result.Outcome != replay.Violated || !strings.Contains(text, "FAIL widgets: same-outcome") || !strings.Contains(text, "--strict") {
		t.Error(text)
	}
}

func TestWarningInThePlainRunHidesNoViolation(t *testing.T) {
	leaky := widgets(func(p *pass) error {
		go func() { <-make(chan struct{}) }()
		return careless(p)
	})
	result := search(t, explore.InProcess(leaky), oneWidget+onlyErrors+"checks: [{name: no-goroutine-leak, level: warning}]", explore.Options{Runs: 6})
	text := printed(result)
	if fail, warn := strings.Index(text, "FAIL widgets: same-outcome"), strings.Index(text, "WARN widgets: no-goroutine-leak"); fail < 0 || warn < fail {
		t.Error(text)
	}
}

func TestViolationThatHangsOnChanceIsAViolation(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 2)) // outlives a run, as Go's own generator does
	result := search(t, explore.InProcess(widgets(func(p *pass) error {
		if err := p.makeConfig(); err != nil {
			if chance.IntN(3) == 0 {
				return err
			}
		}
		return nil
	})), longHistory+onlyErrors+"settle: {judge: last}", explore.Options{FailFast: true})
	text := printed(result)
	if result.Outcome != replay.Violated || result.Failures[0].Shrunk.Steps != 1 || !strings.Contains(text, "It showed in ") || !strings.Contains(text, "Likely cause") {
		t.Error(text)
	}
}

func TestShrinkingKeepsASettleBetweenSteps(t *testing.T) {
	// The error is dropped only for a widget that has grown, however soon that came.
	program := widgets(func(p *pass) error {
		if p.widget.GetGeneration() > 1 {
			_ = p.Create(p.ctx, &corev1.Secret{ObjectMeta: p.child("key")})
		}
		return nil
	})
	rest := oneWidget + "  - settle\n  - patch: {object: node/a, merge: {metadata: {labels: {a: b}}}}\n  - settle\n" +
		"  - patch: {object: widget/w, merge: {spec: {size: 3}}}\n  - settle\n" + onlyErrors
	result := search(t, explore.InProcess(program), rest, explore.Options{FailFast: true})
	if steps := load(t, result.Failures[0].File).Steps; len(steps) != 3 || !steps[1].Settle {
		t.Errorf("want the apply, one settle and the patch, got %v", steps)
	}
}

func TestLastingDamageComesBeforeAWrongStatus(t *testing.T) {
	program := widgets(func(p *pass) error {
		_ = p.report("phase", "Ready")
		_ = p.makeConfig()
		return nil
	})
	result := search(t, explore.InProcess(program), oneWidget+onlyErrors, explore.Options{Runs: 5})
	if f := result.Failures; len(f) != 2 || !strings.Contains(f[0].Finding.Message, "configmap/w") || f[0].FirstRun < f[1].FirstRun {
		t.Errorf("want the missing ConfigMap first, though it was found second:\n%s", printed(result))
	}
}

func TestShrinkingKeepsTheRefusedFieldAndCutsIdlePodRules(t *testing.T) {
	// Its Service is refused for the port that a ConfigMap gives or, with no ConfigMap, for its type.
	program := widgets(func(p *pass) error {
		service := &corev1.Service{ObjectMeta: p.child("w"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 70000}}}}
		if err := p.Get(p.ctx, client.ObjectKey{Namespace: "default", Name: "ports"}, &corev1.ConfigMap{}); err != nil {
			service.Spec.Ports[0].Port, service.Spec.Type = 80, "Odd"
		}
		return cmp.Or(p.makeConfig(), p.Create(p.ctx, service))
	})
	sc := faultsOnly(parse(t, `
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: ports}}
pods: [{selector: app=none, startAfter: 1s}]
`+oneWidget))
	sc.Version = scenarios.LatestFormatVersion
	result := searchScenario(t, explore.InProcess(program), sc, explore.Options{Runs: 1})
	if len(result.Failures) != 1 || !strings.Contains(printed(result), "spec.ports[0].port: Invalid value") {
		t.Fatalf("want the refusal of the port:\n%s", printed(result))
	}
	if saved := load(t, result.Failures[0].File); len(saved.Pods) > 0 || len(saved.Objects) != 2 {
		t.Errorf("want the definition and the ConfigMap, and no rule for pods:\n%s", printed(result))
	}
}

func TestTheSummarySaysWhyRunsWereNotJudged(t *testing.T) {
	// Under any other name it fails for ever, and does nothing.
	program := widgets(func(p *pass) error {
		if p.widget.GetName() != "w" {
			return errors.New("that name is not known")
		}
		return careful(p)
	})
	sc := parse(t, "explore: {only: [name]}\nchecks: [{name: no-error-loop, off: true}]"+oneWidget)
	sc.Version = scenarios.LatestFormatVersion
	result := searchScenario(t, explore.InProcess(program), sc, explore.Options{Runs: 4})
	if text := printed(result); result.Inconclusive == 0 || result.Unjudged["never-worked"].Runs != result.Inconclusive ||
		!strings.Contains(text, "such as: widgets never worked") {
		t.Errorf("want the reason for each unjudged run:\n%s", text)
	}
}
