//go:build linux

package zoo_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// buildCommand builds simrun with the zoo linked in, so that searches are measured as users run them.
func buildCommand(b *testing.B) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "zoorun")
	if output, err := exec.Command("go", "build", "-o", path, "./zoorun").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return path
}

// measure returns a search's runs per second, and the peak memory in MiB of the largest of its processes.
func measure(b *testing.B, command string, runs, workers int) (rate, memory float64) {
	b.Helper()
	cmd := exec.Command(command, "explore", "scenarios/stale-duplicate.yaml", "--out", b.TempDir(), "--runs", strconv.Itoa(runs), "--workers", strconv.Itoa(workers))
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return float64(runs) / time.Since(began).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

func BenchmarkExploreWorkers(b *testing.B) {
	command := buildCommand(b)
	for b.Loop() {
		one, _ := measure(b, command, 2000, 1)
		two, _ := measure(b, command, 2000, 2)
		b.ReportMetric(one, "runs/s-1-worker")
		b.ReportMetric(two, "runs/s-2-workers")
		b.ReportMetric(two/one, "times-the-runs")
	}
}

func BenchmarkExploreMemory(b *testing.B) {
	command := buildCommand(b)
	for b.Loop() {
		_, short := measure(b, command, 2000, 2)
		_, long := measure(b, command, 20_000, 2)
		b.ReportMetric(short, "MiB-2000-runs")
		b.ReportMetric(long, "MiB-20000-runs")
		b.ReportMetric(long/short, "times-the-memory")
	}
}
