package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/scenarios"
)

// enter unpacks a project, in whose files @name stands for .parts/name, and makes it the working folder. The go command
// is real only for go.mod, so that no test needs the network; scripts/check-kubebuilder does the rest for real.
func enter(t *testing.T, layout string, more ...txtar.File) {
	t.Helper()
	var files []txtar.File
	for _, name := range []string{"common", layout} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
		must(t, err)
		files = append(files, archive.Files...)
	}
	var parts []string
	for _, file := range files {
		if name, isPart := strings.CutPrefix(file.Name, ".parts/"); isPart {
			parts = append(parts, "@"+name, string(file.Data))
		}
	}
	dir := t.TempDir()
	t.Chdir(dir)
	for _, file := range slices.Concat(files, more) {
		must(t, os.MkdirAll(filepath.Dir(file.Name), 0o755))
		must(t, os.WriteFile(file.Name, []byte(strings.NewReplacer(parts...).Replace(string(file.Data))), 0o755))
	}
	t.Setenv("REAL_PATH", os.Getenv("PATH"))
	t.Setenv("PATH", filepath.Join(dir, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

func file(name, text string) txtar.File { return txtar.File{Name: name, Data: []byte(text)} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// initialise does all but build and run. It returns what was printed, the starter and the glue.
func initialise(t *testing.T, options Options) (string, error) {
	t.Helper()
	var out strings.Builder
	options.Dir, options.Out = ".", &out
	s := &setup{Options: options}
	if err := s.write(t.Context()); err != nil {
		return out.String(), err
	}
	_, err := scenarios.Load(s.shown(starterFile))
	must(t, err)
	glue, err := project.Project{Dir: s.Dir}.Glue()
	if glue != "" {
		out.WriteString(read(t, s.shown(filepath.Join(glue, project.GlueFile))))
	}
	return out.String() + read(t, s.shown(starterFile)), err
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, layout := range []string{"kubebuilder", "plain-files", "bundle", "nested-module", "crds-alone"} {
		t.Run(layout, func(t *testing.T) {
			enter(t, layout)
			text, err := initialise(t, Options{Reconsim: "v1.2.3"})
			must(t, err)
			wantAll(t, text, strings.Split(read(t, "want"), "\n")...)
		})
	}
}

func TestQuestionsNameTheirFlagAndWriteNothing(t *testing.T) {
	const program = " k8s.io/client-go/rest\n"
	for name, test := range map[string]struct {
		layout string
		files  []txtar.File
		ask    string
		answer Options
		want   string
	}{
		"chart": {
			"common", []txtar.File{file("charts/shop/Chart.yaml", ""), file("charts/shop/templates/all.yaml", "@deployment---\n@binding"),
				file(".out/shop/crds/crd.yaml", "@crd"), file(".out/shop/templates/all.yaml", "@deployment")},
			"helm template shop ./charts/shop", Options{Manifests: []string{".out"}}, `{file: "../../../.out/**/*.y*ml"}`,
		},
		"no manifests": {
			"common", []txtar.File{file("test/crd.yaml", "@crd")},
			"--manifests", Options{Manifests: []string{"test/crd.yaml"}}, "{file: ../../../test/crd.yaml}",
		},
		"broken default": {
			"bundle", []txtar.File{file("config/default/kustomization.yaml", "resources: [gone.yaml]")},
			"names gone.yaml", Options{Manifests: []string{"install.yaml"}}, "deployment: default/manager",
		},
		"main": {
			"bundle", []txtar.File{file("mains.txt", "example.com/shop/cmd/a"+program+"example.com/shop/cmd/b"+program), file("cmd/b/b.go", "package main")},
			"--main with cmd/a or cmd/b", Options{Main: "./cmd/b/b.go"}, "wrote cmd/b/simulation_test.go",
		},
		"deployment": {
			"plain-files", []txtar.File{file("deploy/second.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: other-manager}, spec: {selector: {matchLabels: {a: b}}, "+
				"template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: manager, containers: [{name: a, image: a}]}}}}")},
			"--deployment with manager or other-manager", Options{Deployment: "other-manager", Samples: []string{"test/w.yaml"}}, "sample: test/w.yaml wrote",
		},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, test.layout, test.files...)
			out, err := initialise(t, Options{})
			if err == nil || !strings.Contains(err.Error(), test.ask) || strings.Contains(out, "wrote") {
				t.Fatalf("got %v, want a mention of %q, after:\n%s", err, test.ask, out)
			}
			text, err := initialise(t, test.answer)
			must(t, err)
			wantAll(t, text, test.want)
		})
	}
}

func TestNodesHaveTheLabelsThatSamplesSelect(t *testing.T) {
	enter(t, "bundle", file("picky.yaml", `
apiVersion: v1
kind: Pod
metadata: {name: picky}
spec:
  containers: [{name: a, image: a}]
  nodeSelector: {gpu: "true", topology.kubernetes.io/zone: east}`))
	text, err := initialise(t, Options{Samples: []string{"picky.yaml"}})
	must(t, err)
	wantAll(t, text, `labels: {topology.kubernetes.io/zone: zone-c, gpu: "true"}}}`)
}

func TestEveryElectionVariableIsSwitchedOff(t *testing.T) {
	w := &workload{Deployment: &appsv1.Deployment{}, container: corev1.Container{Env: []corev1.EnvVar{
		{Name: "LEADER_ELECT", Value: "true"}, {Name: "ENABLE_LEADER_ELECTION", Value: "true"},
	}}}
	if env := w.controller(nil).Env; env["LEADER_ELECT"] != "false" || env["ENABLE_LEADER_ELECTION"] != "false" {
		t.Errorf("got %v", env)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	const starter, glue = "version: 2 # mine", "package main // cli.Test(mine)"
	enter(t, "bundle", file(starterFile, starter), file("cmd/simulation_test.go", glue))
	text, err := initialise(t, Options{})
	must(t, err)
	if wantAll(t, text, starter, glue); strings.Contains(text, "wrote") {
		t.Errorf("it said:\n%s", text)
	}
	if _, err := initialise(t, Options{Manifests: []string{"install.yaml"}}); err == nil {
		t.Error("a flag that could have no effect was accepted")
	}
}

func TestInitLeavesAnEarlierReleasesProjectAsItIs(t *testing.T) {
	enter(t, "bundle", file(starterFile, "version: 1"), file("cmd/simrun/main.go", "package main"))
	if text, err := initialise(t, Options{}); err != nil || strings.Contains(text, "wrote") {
		t.Errorf("got %v, after:\n%s", err, text)
	}
}

func TestInitUsesTheCheckoutThatItWasBuiltFrom(t *testing.T) {
	root, err := filepath.Abs("../../..")
	must(t, err)
	enter(t, "bundle")
	_, err = initialise(t, Options{})
	must(t, err)
	wantAll(t, read(t, "go.mod"), "replace "+modulePath+" =>", root)
	if out, err := initialise(t, Options{}); err != nil || strings.Contains(out, "-replace") {
		t.Errorf("it chose again what go.mod had settled: %v\n%s", err, out)
	}
}
