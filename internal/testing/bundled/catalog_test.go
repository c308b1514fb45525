package bundled_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/scenarios/catalog"
	"github.com/reconsim/reconsim/sim"
)

type subject struct{ name, file, invariant string }

var subjects = []subject{
	{"maintenance", "maintenance-drain.yaml", "cordon-always-patched"},
	{"provisioner", "terminal-error.yaml", "terminal-errors-not-requeued"},
	{"volumezone", "missing-pvc.yaml", "missing-volume-is-unschedulable"},
	{"descheduler", "topology-spread.yaml", "non-evictable-never-evicted"},
	{"readiness", "stale-failure.yaml", "stale-failures-cleared"},
}

func (s subject) load(t *testing.T, defect string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.LoadFS(catalog.FS, s.file)
	if err != nil {
		t.Fatal(err)
	}
	scenario.Controllers[0].Config = scenarios.Fields{"defect": defect}
	return scenario
}

func (s subject) caught(result *sim.Result) bool {
	return result.Outcome == replay.Violated && result.Findings[0].Name == s.invariant
}

// count reads the size of a long campaign from the environment.
func count(variable string, usual int) int {
	if n, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		return n
	}
	return usual
}

func TestCatalogPassesAndEachDefectIsCaught(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			if result := sim.Run(t, s.load(t, ""), bundled.Options()...); !result.Passed() {
				t.Error(result)
			}
			for _, defect := range bundled.Defects[s.name] {
				result := sim.Run(t, s.load(t, defect), bundled.Options()...)
				if !s.caught(result) {
					t.Errorf("%s is not caught by %s:\n%s", defect, s.invariant, result)
				}
				t.Log(result)
			}
		})
	}
}

func TestUnknownDefectIsInvalid(t *testing.T) {
	for _, s := range subjects {
		defect := bundled.Defects[s.name][0]
		result := sim.Run(t, s.load(t, defect[1:]), bundled.Options()...)
		if result.Outcome != replay.Invalid || !strings.Contains(result.String(), `try "`+defect+`"`) {
			t.Errorf("%s: %s", s.name, result)
		}
	}
}
