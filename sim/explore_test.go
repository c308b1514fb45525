package sim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/sim"
)

func TestExplorePassesACorrectController(t *testing.T) {
	sim.Explore(t, "testdata/parents.yaml", parentsManager, sim.WithSearch(sim.Search{Runs: 40, Out: t.TempDir()}))
}

// Test and Explore report by failing their test, so they are watched in another process.
func TestFailuresFailTheirTest(t *testing.T) {
	swallows := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		_, _ = mark(ctx, mgr, obj)
		return ctrl.Result{}, nil
	})
	switch glob := os.Getenv("RECONSIM_GLOB"); os.Getenv("RECONSIM_ENTRANCE") {
	case "Explore":
		sim.Explore(t, glob, swallows, sim.WithSearch(sim.Search{Runs: 10, Out: filepath.Join(filepath.Dir(glob), "out")}))
		return
	case "Test":
		sim.Test(t, glob, swallows)
		return
	}

	folder := t.TempDir()
	path := filepath.Join(folder, "s.yaml")
	if err := os.WriteFile(path, []byte("version: 1"+oneMap), 0o600); err != nil {
		t.Fatal(err)
	}
	fails := func(entrance, glob, saved, says string) {
		t.Helper()
		child := exec.Command(os.Args[0], "-test.run=^TestFailuresFailTheirTest$")
		child.Env = append(os.Environ(), "RECONSIM_ENTRANCE="+entrance, "RECONSIM_GLOB="+glob, "RECONSIM_SCENARIO="+saved)
		if out, err := child.CombinedOutput(); err == nil || !strings.Contains(string(out), says) {
			t.Fatalf("%s(%s): want a failure that says %q, got %v:\n%s", entrance, glob, says, err, out)
		}
	}
	fails("Explore", path, "", "RECONSIM_SCENARIO=")
	saved, _ := filepath.Glob(filepath.Join(folder, "out", "*.yaml"))
	if len(saved) != 1 {
		t.Fatalf("one bug left the files %q", saved)
	}
	fails("Explore", path, saved[0], "fault: fail")
	fails("Test", saved[0], "", "FAIL ")
	fails("Test", filepath.Join(folder, "*.yml"), "", "no scenario file matches")
}
