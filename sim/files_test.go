package sim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/sim"
)

// The subtests are counted from another process, since a test cannot list its own.
func TestFoldersAndDeepGlobsRunEveryScenario(t *testing.T) {
	switch glob := os.Getenv("RECONSIM_GLOB"); os.Getenv("RECONSIM_ENTRANCE") {
	case "Explore":
		sim.Explore(t, glob, sim.WithSearch(sim.Search{Runs: 1, Out: "dir/failures"}))
		return
	case "Test":
		sim.Test(t, glob)
		return
	}

	const scenario = "version: 2\n"
	folder := t.TempDir()
	for name, text := range map[string]string{
		"dir/a.yaml": scenario, "dir/x/a.yaml": scenario, "dir/x/y/b.yaml": scenario, "dir/x/c.yml": scenario,
		"dir/failures/f.yaml": scenario, "dir/.hidden/h.yaml": scenario, "dir/README.md": "text",
		"dir/x/node.yaml": "{apiVersion: v1, kind: Node, metadata: {name: a}}", "dir/x/values.yaml": "replicas: 1",
		"golden/a.yaml": scenario + "golden: g.txt", "golden/b.yaml": scenario + "golden: g.txt",
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ran := regexp.MustCompile(`--- (?:PASS|FAIL): ` + t.Name() + `/(\S+)`)
	for _, c := range []struct{ entrance, glob, runs, says string }{
		{"Test", "dir/**/*.yaml", "a failures/f x/a x/y/b", "skipped dir/x/values.yaml"},
		{"Test", "dir", "a failures/f x/a x/c x/y/b", ""},
		{"Test", folder + "/dir/x/**", "a c y/b", ""},
		{"Explore", "dir/", "a x/a x/c x/y/b", ""},
		{"Test", "dir/**.yaml", "", "** stands between slashes"},
		{"Test", "golden", "", "is also that of golden/a.yaml"},
	} {
		child := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$")
		child.Dir, child.Env = folder, append(os.Environ(), "RECONSIM_ENTRANCE="+c.entrance, "RECONSIM_GLOB="+c.glob)
		out, err := child.CombinedOutput()
		var names []string
		for _, match := range ran.FindAllSubmatch(out, -1) {
			names = append(names, string(match[1]))
		}
		if strings.Join(names, " ") != c.runs || c.runs == "" && err == nil || !strings.Contains(string(out), c.says) {
			t.Errorf("%s(%s): want %q to run and to be told %q, got %v:\n%s", c.entrance, c.glob, c.runs, c.says, err, out)
		}
	}
}
