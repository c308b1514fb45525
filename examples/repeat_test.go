package examples_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/examples"
	"github.com/reconsim/reconsim/sim"
)

var (
	pairs   = flag.Int("pairs", 3, "how many seeds of each example to run twice")
	digests = flag.String("digests", "", "write the logs' digests to this file instead of comparing them")
)

// TestSameSeedSameLog runs each seed twice in this process and once in another.
// On stock Go, a controller that ranges over a map is only counted.
func TestSameSeedSameLog(t *testing.T) {
	for _, example := range []struct {
		file          string
		rangesOverMap bool
	}{
		{"kuberay/lifecycle.yaml", false},
		{"leaderworkerset/rollout.yaml", false},
		{"drain/worker-c.yaml", false},
		{"descheduler/new-zone.yaml", true},
		{"nodelifecycle/lost-instances.yaml", true},
	} {
		t.Run(filepath.Dir(example.file), func(t *testing.T) {
			first, runtime := digestLogs(t, example.file)
			if *digests != "" {
				if err := os.WriteFile(*digests, []byte(strings.Join(first, " ")), 0o600); err != nil {
					t.Fatal(err)
				}
				return
			}
			second, _ := digestLogs(t, example.file)
			here, across := countEqual(first, second), countEqual(first, digestLogsElsewhere(t))
			t.Logf("%s runtime: of %d pairs, %d are identical in one process and %d across two", runtime, *pairs, here, across)
			if (runtime == "exact" || !example.rangesOverMap) && min(here, across) < *pairs {
				t.Fail()
			}
		})
	}
}

// staysUnready is what a seed gives when it meets the bug in leaderworkerset/stays-unready.yaml.
const staysUnready = "leaderworkerset/demo does not match."

func digestLogs(t *testing.T, file string) (all []string, runtime string) {
	scenario := load(t, file)
	for seed := range *pairs {
		scenario.Seed = int64(seed)
		result := sim.Run(t, scenario, examples.Controllers()...)
		if !result.Passed() && result.Findings[0].Message != staysUnready {
			t.Fatalf("seed %d: %s", seed, result)
		}
		log, digest := result.Log(), sha256.New()
		if _, err := log.WriteTo(digest); err != nil {
			t.Fatal(err)
		}
		all, runtime = append(all, fmt.Sprintf("%x", digest.Sum(nil))), log.Header.Runtime
	}
	return all, runtime
}

func digestLogsElsewhere(t *testing.T) []string {
	file := filepath.Join(t.TempDir(), "digests")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name(), "-pairs", strconv.Itoa(*pairs), "-digests", file)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(data))
}

func countEqual(a, b []string) (equal int) {
	for i := range a {
		if a[i] == b[i] {
			equal++
		}
	}
	return equal
}
