package report_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

func storedFailure(t *testing.T) *replay.Log {
	log, err := replay.Open("../../replay/testdata/format-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func run(t *testing.T, text string, process func(context.Context, sim.Env) error) *replay.Log {
	t.Helper()
	scenario, err := scenarios.Parse([]byte("version: 1\ncontrollers: [c]\n"+text), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return sim.Run(t, scenario, sim.Process("c", process)).Log()
}

// everyReport renders a run in each format.
func everyReport(t *testing.T, log *replay.Log, command ...string) map[string]string {
	t.Helper()
	opts := report.Options{Command: command, Verbose: true}
	results := []report.Result{report.NewResult(log, opts)}
	results[0].Path = log.Header.Name
	var text, listing, state, asJSON, junit, annotations, summary, page strings.Builder
	report.Text(&text, log, opts)
	report.Listing(&listing, log, opts)
	report.Annotations(&annotations, results, filepath.Clean)
	last := log.Events[len(log.Events)-1]
	if err := errors.Join(report.State(&state, log.StateAt(last.Seq), last), report.JSON(&asJSON, results),
		report.JUnit(&junit, results), report.StepSummary(&summary, results), report.HTML(&page, log, opts)); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"text": text.String(), "listing": listing.String(), "state": state.String(), "json": asJSON.String(), "junit": junit.String(),
		"annotations": annotations.String(), "summary": summary.String(), "html": page.String(), "golden": report.Golden(log),
	}
}

func TestAFailureShowsItsEvidenceAndTheNextCommand(t *testing.T) {
	var got strings.Builder
	report.Text(&got, storedFailure(t), report.Options{Command: []string{"simrun", "my drain.yaml", "-v"}})
	const want = `FAIL format-1: cordon-always-patched
  node/a is still schedulable after a reconcile that evicted from it.

  #25  1m1.002s  scenario     step 5: patch node/a
                                metadata.labels.drain: added "true"
  #30  1m1.004s  maintenance  fault: fail            patch node/a is refused with 500
  #37 1m31.006s  maintenance  fault: crash           maintenance crashes after patch node/a
  #50 1m36.209s  maintenance  reconcile node/a       woken by #46 (maintenance: patch node/a)
  #54 1m36.212s  maintenance  evict pod/db           429 The disruption budget db needs 1 healthy pods and has 1 currently
  #55 1m36.212s  maintenance  reconcile node/a ends  requeue after 30s; no write to node/a

  simrun 'my drain.yaml' -v
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAFindingIsPlacedAtItsStepOrInvariant(t *testing.T) {
	scenario, err := scenarios.Parse([]byte(`version: 1
steps:
  - expect: {object: node/a}
  - expect: {object: node/a}
  - interleave:
      before: {verb: get}
      steps:
        - expect: {object: node/b}
        - expect: {object: node/c}
        - expect: {object: node/c}
invariants:
  - {name: one, always: "true"}
  - {name: twice, always: "true"}
  - {name: twice, never: "false"}
schedule:
  - fail: {call: {verb: get}, code: 500}
`), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		finding replay.Finding
		want    scenarios.Position
	}{
		{replay.Finding{Step: &replay.Step{Number: 2, Text: "expect node/a"}}, "s.yaml:4"},
		{replay.Finding{Step: &replay.Step{Number: 3, Text: "expect node/b"}}, "s.yaml:8"},
		{replay.Finding{Step: &replay.Step{Number: 3, Text: "expect node/c"}}, "s.yaml:5"},
		{replay.Finding{Step: &replay.Step{Text: "fail get with 500"}}, "s.yaml:16"},
		{replay.Finding{Name: "one"}, "s.yaml:12"},
		{replay.Finding{Name: "twice"}, ""},
		{replay.Finding{Name: "converges"}, ""},
	} {
		verdict := &replay.Verdict{Outcome: replay.Violated, Findings: []replay.Finding{c.finding}}
		if got := report.NewResult(&replay.Log{}, report.Options{Verdict: verdict, Scenario: scenario}).Findings[0].Place; got != c.want {
			t.Errorf("%s%+v is at %q, want %q", c.finding.Name, c.finding.Step, got, c.want)
		}
	}
}

const hostile = "</script><img src=x onerror=alert(1)>]]>\x1b[31m\n::error::x\n##[group]$(echo run)'`"

func hostileRun(t *testing.T) *replay.Log {
	log := run(t, "", func(ctx context.Context, env sim.Env) error {
		err := env.Client().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "m"}, Data: map[string]string{"k": hostile}})
		return errors.Join(err, errors.New(hostile))
	})
	log.Header.Name = hostile
	return log
}

func TestUsersTextStaysText(t *testing.T) {
	reports := everyReport(t, hostileRun(t), "simrun", hostile)
	for format, text := range reports {
		if format != "html" && strings.Contains(text, "\x1b") {
			t.Errorf("%s holds an escape character", format)
		}
	}
	for _, format := range []string{"html", "summary", "junit"} {
		if strings.Contains(reports[format], "<img") {
			t.Errorf("%s holds a tag", format)
		}
	}
	for _, format := range []string{"text", "listing"} {
		for line := range strings.Lines(reports[format]) {
			if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
				t.Errorf("a CI runner would obey this line of %s: %q", format, line)
			}
		}
	}
	if annotation := reports["annotations"]; strings.Count(annotation, "\n") != 2 || !strings.HasPrefix(annotation, "::error file=") {
		t.Errorf("got the annotations %q", annotation)
	}

	var junit struct {
		Failures int      `xml:"failures,attr"`
		Texts    []string `xml:"testsuite>testcase>failure"`
	}
	var document struct {
		ExitCode  int
		Scenarios []report.Result
	}
	if err := errors.Join(xml.Unmarshal([]byte(reports["junit"]), &junit), json.Unmarshal([]byte(reports["json"]), &document)); err != nil {
		t.Fatal(err)
	}
	if junit.Failures != 1 || !strings.Contains(junit.Texts[0], "<img src=x") || document.ExitCode != 1 || document.Scenarios[0].Name != hostile {
		t.Errorf("read back %+v and %+v", junit, document)
	}
}

func TestAPrintedCommandGivesTheShellTheSameWords(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	for _, word := range []string{hostile, "", "a b", "é*", "it's", "~", "##[x"} {
		if got, err := exec.Command(bash, "-c", report.Quote([]string{"printf", "%s", word})).Output(); err != nil || string(got) != word {
			t.Errorf("%q became %q: %v", word, got, err)
		}
	}
}

func TestNoReportShowsASecretsValue(t *testing.T) {
	const first, second = "first-password", "second-password"
	log := run(t, `objects: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: `+first+`}}]
steps:
  - patch: {object: secret/s, merge: {stringData: {key: `+second+`}}}
  - settle`, func(ctx context.Context, env sim.Env) error {
		secret := &corev1.Secret{}
		if err := env.Client().Get(ctx, client.ObjectKey{Namespace: "default", Name: "s"}, secret); err != nil {
			return err
		}
		return fmt.Errorf("cannot log in with %s", secret.Data["key"])
	})
	reports := everyReport(t, log)
	for format, text := range reports {
		for _, value := range []string{first, second} {
			if strings.Contains(text, value) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(value))) {
				t.Errorf("%s shows %s", format, value)
			}
		}
	}
	if !strings.Contains(reports["text"], "cannot log in with sha256:") {
		t.Errorf("the message lost more than the value:\n%s", reports["text"])
	}
}

func creates(names ...string) func(context.Context, sim.Env) error {
	return func(ctx context.Context, env sim.Env) (err error) {
		for _, name := range names {
			err = errors.Join(err, env.Client().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: name + "-"}}))
		}
		return err
	}
}

func TestDivergenceNamesTheFirstDifferenceAndTheRemedy(t *testing.T) {
	first := run(t, "", creates("a", "b"))
	if finding := report.Divergence(first, run(t, "", creates("a", "b"))); finding != nil {
		t.Errorf("equal runs gave %+v", finding)
	}
	second := run(t, "", creates("b", "a"))
	finding := report.Divergence(first, second)
	if finding == nil || finding.Outcome != replay.Nondeterministic || finding.Event != replay.FirstDifference(first, second) {
		t.Fatalf("got %+v", finding)
	}
	if text := fmt.Sprint(finding.Message, finding.Details); first.Header.Runtime == "stock" && (!strings.Contains(text, "map") || !strings.Contains(text, "simrun test")) {
		t.Errorf("it gives no cause or no remedy: %s", text)
	}
}

func TestAGoldenSummaryIgnoresOrderAndGeneratedNames(t *testing.T) {
	kept := report.Golden(run(t, "", creates("a", "b")))
	if finding := report.GoldenDiff(kept, report.Golden(run(t, "seed: 3", creates("b", "a")))); finding != nil {
		t.Errorf("got %+v", finding)
	}
	finding := report.GoldenDiff(kept, report.Golden(run(t, "", creates("a", "extra", "b"))))
	if finding == nil || !strings.Contains(fmt.Sprint(finding.Details), "extra-") {
		t.Errorf("got %+v", finding)
	}
}
