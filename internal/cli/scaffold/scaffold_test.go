package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reconsim/reconsim/scenarios"
)

// newProject unpacks the test project. The go command is real only for reading go.mod,
// so that no test needs the network; scripts/check-kubebuilder does the rest for real.
func newProject(t *testing.T) string {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{"bin/go", "bin/controller-gen"} {
		if err := os.Chmod(filepath.Join(dir, program), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("REAL_PATH", os.Getenv("PATH"))
	t.Setenv("PATH", filepath.Join(dir, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return dir
}

func initialise(t *testing.T, options Options) string {
	t.Helper()
	var out strings.Builder
	options.Out = &out
	if err := Init(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func read(t *testing.T, dir, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestInitWiresUpWhatItFinds(t *testing.T) {
	dir := newProject(t)
	out := initialise(t, Options{Dir: dir, Reconsim: "v1.2.3"})
	wantAll(t, out, "found 2 reconcilers, 1 webhook, 1 CRD and 2 samples",
		"WidgetReconciler.Cloud is left at its zero value", "left out example.com/shop/internal/controller.TunedReconciler.SetupWithManager",
		"running go get github.com/reconsim/reconsim@v1.2.3", "running go get k8s.io/component-helpers@v0.37.0 running go mod tidy")
	wantAll(t, read(t, dir, packageDir+"/controllers.go"),
		"apiv1.AddToScheme(mgr.GetScheme())", "apisv1.Install(mgr.GetScheme())",
		`(&controller.WidgetReconciler{ Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Recorder: mgr.GetEventRecorder("widget-controller"), // TODO: set Cloud. })`,
		`controllerpkg2 "example.com/shop/legacy/controller"`,
		`(&controllerpkg2.Old{ Kube: mgr.GetClient(), Events: mgr.GetEventRecorderFor("old-controller"), })`,
		"webhookv1.SetupWidgetWebhookWithManager(mgr)")

	sc, err := scenarios.Load(filepath.Join(dir, scenarioDir, "starter.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	text, err := sc.YAML()
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, string(text), "kind: CustomResourceDefinition", "kind: MutatingWebhookConfiguration", "kind: Namespace",
		"spec: {}", "size: 3", "widgets.shop.example.com/empty", "widgets.shop.example.com/full")
}

func TestInitOverwritesNothing(t *testing.T) {
	dir := newProject(t)
	initialise(t, Options{Dir: dir, Reconsim: "v1.2.3"})
	for _, output := range outputs {
		if err := os.WriteFile(filepath.Join(dir, output.path), []byte("package mine"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if out := initialise(t, Options{Dir: dir, Reconsim: "v1.2.3"}); strings.Contains(out, "wrote") {
		t.Errorf("the second time, it said:\n%s", out)
	}
	for _, output := range outputs {
		if text := read(t, dir, output.path); text != "package mine" {
			t.Errorf("%s now reads %q", output.path, text)
		}
	}
}

func TestInitUsesTheCheckoutThatItWasBuiltFrom(t *testing.T) {
	dir := newProject(t)
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	initialise(t, Options{Dir: dir})
	wantAll(t, read(t, dir, "go.mod"), "replace "+modulePath+" =>", root)
	if out := initialise(t, Options{Dir: dir}); strings.Contains(out, "-replace") {
		t.Errorf("it chose again what go.mod had settled:\n%s", out)
	}
}

func TestInitWritesNothingWithoutAReconciler(t *testing.T) {
	dir := newProject(t)
	for _, folder := range []string{"internal/controller", "legacy"} {
		if err := os.RemoveAll(filepath.Join(dir, folder)); err != nil {
			t.Fatal(err)
		}
	}
	err := Init(t.Context(), Options{Dir: dir, Out: t.Output()})
	if _, missing := os.Stat(filepath.Join(dir, packageDir)); err == nil || !strings.Contains(err.Error(), "found no reconciler") || missing == nil {
		t.Errorf("got %v", err)
	}
}
