package explore_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
)

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestShrunkFileRefersToItsParentsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	_, objects, _ := strings.Cut(cluster, "objects:\n")
	put(t, "config/install.yaml", objects) // the CRD, and two nodes that the failure does not need
	put(t, "config/spare.yaml", "{apiVersion: v1, kind: Node, metadata: {name: c}}")
	put(t, "tests/widget.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
	put(t, "tests/parent.yaml", "version: 1\ncontrollers: [widgets]\nobjects: [{file: ../config}]\nsteps: [{apply: {file: widget.yaml}}]\n"+onlyErrors)
	for _, alone := range []bool{false, true} {
		options := explore.Options{FailFast: true, Out: "out/found", SelfContained: alone}
		result, err := explore.Search(t.Context(), explore.InProcess(widgets(careless)), faultsOnly(load(t, "tests/parent.yaml")), options)
		if err != nil {
			t.Fatal(err)
		}
		file := result.Failures[0].File
		text := filesIn(t, "out/found")[filepath.Base(file)]
		refers := strings.Contains(text, "file: ../../config/install.yaml") && strings.Contains(text, "file: ../../tests/widget.yaml")
		if refers == alone || strings.Contains(text, "CustomResourceDefinition") != alone || strings.Contains(text, "spare") {
			t.Errorf("self-contained is %t, and the file is:\n%s", alone, text)
		}
		if verdict := runner.Run(widgets(careless), load(t, file), runner.Options{}).Verdict; verdict.Outcome != replay.Violated {
			t.Errorf("the file gives %+v", verdict)
		}
	}
}

func TestShrunkFileRefersToItsParentsKustomization(t *testing.T) {
	t.Chdir(t.TempDir())
	_, objects, _ := strings.Cut(cluster, "objects:\n")
	put(t, "config/install.yaml", "apiVersion: v1\nkind: List\nitems:\n"+objects)
	put(t, "config/kustomization.yaml", "resources: [install.yaml]")
	put(t, "parent.yaml", "version: 1\ncontrollers: [widgets]\nobjects: [{kustomize: config, without: [Node/b]}]\n"+
		"steps: [{apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}}]\n"+onlyErrors)
	options := explore.Options{FailFast: true, Out: "out"}
	result, err := explore.Search(t.Context(), explore.InProcess(widgets(careless)), faultsOnly(load(t, "parent.yaml")), options)
	if err != nil {
		t.Fatal(err)
	}
	if text := filesIn(t, "out")[filepath.Base(result.Failures[0].File)]; !strings.Contains(text, "{kustomize: ../config, without: [Node/b]}") {
		t.Errorf("the file is:\n%s", text)
	}
}

func TestEditedFileIsNeverOverwritten(t *testing.T) {
	options := explore.Options{FailFast: true, Out: t.TempDir()}
	find := func() *explore.Result {
		return search(t, explore.InProcess(widgets(careless)), oneWidget+onlyErrors, options)
	}
	first := find().Failures[0].File
	if again := find().Failures[0].File; again != first {
		t.Errorf("a file that nobody touched was not reused: %s, then %s", first, again)
	}
	mine := "# see the ticket\n" + filesIn(t, options.Out)[filepath.Base(first)]
	put(t, first, mine)
	if result := find(); filesIn(t, options.Out)[filepath.Base(first)] != mine || !strings.Contains(printed(result), first+" has been edited") {
		t.Error(printed(result))
	}
}

func TestAcceptedFindingsFailOnlyOnNewOnes(t *testing.T) {
	accepted := t.TempDir()
	search(t, explore.InProcess(widgets(careless)), oneWidget+onlyErrors, explore.Options{Runs: 8, Out: accepted})
	options := explore.Options{Runs: 8, Accepted: accepted, FailFast: true}
	for _, c := range []struct {
		sync    func(*pass) error
		outcome replay.Outcome
		says    string
	}{
		{careless, replay.Passed, "accepted, and seen in "},
		{careful, replay.Passed, "gone: "},
		{func(p *pass) error {
			err := careless(p)
			_ = p.Create(p.ctx, &corev1.Secret{ObjectMeta: p.child("key")})
			return err
		}, replay.Violated, "secret/key"},
	} {
		result := search(t, explore.InProcess(widgets(c.sync)), oneWidget+onlyErrors, options)
		if result.Outcome != c.outcome || !strings.Contains(printed(result), c.says) {
			t.Errorf("want %s and %q:\n%s", c.outcome, c.says, printed(result))
		}
	}
	for _, bad := range []explore.Options{{Accepted: accepted, Out: accepted}, {Accepted: filepath.Join(accepted, "typo")}} {
		if _, err := explore.Search(t.Context(), explore.InProcess(widgets(careless)), faultsOnly(parse(t, oneWidget)), bad); err == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
}

func TestStepThatCouldNotBeCarriedOutIsNamed(t *testing.T) {
	workers := newPool(widgets(careful), 1)
	workers.intercept = func(trial string) *explore.Reply {
		if !strings.Contains(trial, "fail") {
			return nil
		}
		refused := replay.Finding{Outcome: replay.Inconclusive, Name: "step-refused", Message: "step 2, delete configmap/w, was refused"}
		return &explore.Reply{Verdict: replay.Verdict{Outcome: replay.Inconclusive, Findings: []replay.Finding{refused}}}
	}
	if text := printed(search(t, workers, oneWidget+onlyErrors, explore.Options{Runs: 4})); !strings.Contains(text, "step 2, delete configmap/w") {
		t.Error(text)
	}
}
