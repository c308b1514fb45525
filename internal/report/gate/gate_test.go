package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func logOf(verdict replay.Verdict, events ...*replay.Event) *replay.Log {
	return &replay.Log{Events: append(events, &replay.Event{Type: replay.Finished, Verdict: &verdict})}
}

func TestKnownFailure(t *testing.T) {
	known, other := replay.Finding{Outcome: replay.Violated, Name: "known"}, replay.Finding{Outcome: replay.Violated, Name: "other"}
	hang := replay.Finding{Outcome: replay.Inconclusive, Name: "hang"}
	for name, c := range map[string]struct {
		findings []replay.Finding
		want     string
	}{
		"it fails":             {[]replay.Finding{known, known}, "passed known"},
		"it no longer fails":   {nil, "violated known-failure"},
		"another fails":        {[]replay.Finding{other}, "violated other"},
		"another fails too":    {[]replay.Finding{known, other}, "violated other"},
		"the run is cut short": {[]replay.Finding{hang}, "inconclusive hang"},
	} {
		verdict := replay.Verdict{Outcome: replay.Passed, Findings: c.findings}
		if c.findings != nil {
			verdict.Outcome = c.findings[0].Outcome
		}
		verdict = Apply(&scenarios.Scenario{KnownFailure: "known"}, logOf(verdict), false)
		got := string(verdict.Outcome)
		for _, finding := range verdict.Findings {
			got += " " + finding.Name
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func write(verb, kind, name string, before, after map[string]any) *replay.Event {
	ref := replay.Ref{Resource: strings.ToLower(kind) + "s", Kind: kind, Namespace: "default", Name: name}
	change := replay.Change{Ref: ref, Object: replay.NewObject(&unstructured.Unstructured{Object: after})}
	if before != nil {
		change.Before = replay.NewObject(&unstructured.Unstructured{Object: before})
	}
	return &replay.Event{Type: replay.Called, Actor: "web", Call: &replay.Call{Verb: verb, Ref: ref, Code: 200}, Changes: []replay.Change{change}}
}

func passingRun(pod string, replicas int64) *replay.Log {
	generated := map[string]any{"metadata": map[string]any{"generateName": "web-"}}
	return logOf(replay.Verdict{Outcome: replay.Passed},
		write("create", "Pod", pod, nil, generated),
		write("patch", "Widget", "w", map[string]any{}, map[string]any{"replicas": replicas}),
	)
}

func TestGolden(t *testing.T) {
	dir := t.TempDir()
	sc := &scenarios.Scenario{Path: filepath.Join(dir, "s.yaml"), Golden: "golden/s.txt"}
	if verdict := Apply(sc, passingRun("web-abcde", 2), false); verdict.Outcome != replay.Violated {
		t.Errorf("with no file, got %+v", verdict)
	}
	Apply(sc, passingRun("web-abcde", 2), true)
	data, _ := os.ReadFile(filepath.Join(dir, sc.Golden))
	if err := os.WriteFile(filepath.Join(dir, sc.Golden), []byte(strings.ReplaceAll(string(data), "\n", "\r\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	if verdict := Apply(sc, passingRun("web-vwxyz", 2), false); verdict.Outcome != replay.Passed {
		t.Errorf("with another generated name and CRLF, got %+v", verdict)
	}
	verdict := Apply(sc, passingRun("web-abcde", 3), false)
	if verdict.Outcome != replay.Violated || !strings.Contains(strings.Join(verdict.Findings[0].Details, "\n"), "replicas = 3") {
		t.Errorf("with another value, got %+v", verdict)
	}
}

func TestUpdateSparesOtherFilesAndFailedRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte("version: 1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	verdict := Apply(&scenarios.Scenario{Path: path, Golden: "s.yaml"}, passingRun("web-abcde", 2), true)
	if data, _ := os.ReadFile(path); verdict.Outcome != replay.Invalid || string(data) != "version: 1\n" {
		t.Errorf("got %+v, and the scenario now reads %q", verdict, data)
	}
	Apply(&scenarios.Scenario{Path: path, Golden: "s.txt"}, logOf(replay.Verdict{Outcome: replay.Violated}), true)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("a failed run was blessed: %v", entries)
	}
}
