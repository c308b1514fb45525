package standin_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

var record = flag.Bool("record", false, "write the real control plane's states to testdata/real")

// histories are played to the stand-ins and to the real control plane alike. No name may begin with another and a dash.
func histories() map[string]func(*world) {
	all := maps.Clone(workloadHistories)
	maps.Copy(all, clusterHistories)
	maps.Copy(all, serviceHistories)
	return all
}

// likeTheRealSide leaves out what no program of the real control plane does.
var likeTheRealSide = standin.Options{Format: 2, Switches: map[string]bool{"nodeRegistration": false}}

func play(w *world, history func(*world)) {
	w.create(object("v1", "Namespace", "@"))
	history(w)
	w.settle()
}

func simulatedStates(tb testing.TB, history func(*world), name string) []string {
	w, _ := simulate(tb, likeTheRealSide)
	w.name = name
	play(w, history)
	return w.states
}

func transcript(states []string) string {
	var all strings.Builder
	for i, state := range states {
		fmt.Fprintf(&all, "# at rest %d\n%s", i+1, state)
	}
	return all.String()
}

func recording(name string) string { return filepath.Join("testdata", "real", name+".txt") }

// difference returns the lines that only one side has.
func difference(real, simulated string) string {
	var excess actor.Counts[string]
	for sign, side := range map[int]string{-1: real, 1: simulated} {
		var heading string
		for line := range strings.Lines(side) {
			if strings.HasPrefix(line, "#") {
				heading = strings.TrimSpace(line)
			}
			excess.Add(heading+": "+line, sign)
		}
	}
	var diff strings.Builder
	for _, line := range actor.Sorted(excess) {
		diff.WriteString(map[bool]string{true: "- ", false: "+ "}[excess[line] < 0] + line)
	}
	return diff.String()
}

func TestStandInsAgreeWithRecordedControlPlane(t *testing.T) {
	for _, name := range actor.Sorted(histories()) {
		t.Run(name, func(t *testing.T) {
			got := transcript(simulatedStates(t, histories()[name], name))
			want, err := os.ReadFile(recording(name))
			if err != nil {
				t.Fatal(err)
			}
			if diff := difference(string(want), got); diff != "" {
				t.Errorf("-real +simulated:\n%s", diff)
			}
		})
	}
}

func TestStandInsAgreeWithRealControlPlane(t *testing.T) {
	plane := startControlPlane(t)
	var done sync.WaitGroup
	for name, history := range histories() {
		// Histories mostly wait, so all run at once, whatever -parallel says.
		done.Go(func() {
			t.Run(name, func(t *testing.T) {
				want := simulatedStates(t, history, name)
				var last *take
				for n := 1; n <= takes; n++ {
					if n > 1 {
						t.Logf("RETRIED %s: take %d of at most %d", name, n, takes)
					}
					if last = plane.take(t, history, fmt.Sprintf("take%d-%s", n, name), want); len(last.faults) == 0 {
						break
					}
					t.Logf("take %d: %s", n, strings.Join(last.faults, "\n"))
				}
				if len(last.faults) > 0 {
					t.Errorf("none of %d takes agrees", takes)
				}
				if *record && len(last.states) == len(want) {
					if err := os.WriteFile(recording(name), []byte(transcript(last.states)), 0o644); err != nil {
						t.Fatal(err)
					}
				}
			})
		})
	}
	done.Wait()
}
