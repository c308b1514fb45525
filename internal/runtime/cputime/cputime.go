// Package cputime measures how long code has taken in a way that a busy machine does not stretch.
package cputime

import (
	"runtime/metrics"
	"syscall"
	"time"
)

// longestGap is the most real time that one tick counts for: the whole process may have been paused.
const longestGap = 100 * time.Millisecond

// Used returns the processor time that this process has had.
func Used() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Stopwatch keeps both real time and processor time. It must be used outside any synctest bubble.
type Stopwatch struct {
	tickedAt   time.Time
	real, used time.Duration
}

// Start begins a lap.
func (s *Stopwatch) Start() { *s = Stopwatch{tickedAt: time.Now(), used: Used()} }

// Tick must be called at least ten times a second. It returns the real time since the last, without any long pause.
func (s *Stopwatch) Tick() time.Duration {
	now := time.Now()
	gap := min(now.Sub(s.tickedAt), longestGap)
	s.tickedAt, s.real = now, s.real+gap
	return gap
}

// Lap returns the real time and the processor time of this lap, and begins another.
func (s *Stopwatch) Lap() (real, used time.Duration) {
	real, used = s.real, s.used
	s.Start()
	return real, s.used - used
}

// AfterFunc calls f once this process has spent d computing, or blocked. Waiting for a processor does not count.
// When stop returns, f has returned or will not be called.
func AfterFunc(d time.Duration, f func()) (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(min(max(d, time.Millisecond), longestGap/2))
		defer ticker.Stop()
		var stopwatch Stopwatch
		for stopwatch.Start(); d > 0; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			stopwatch.Tick()
			if real, used := stopwatch.Lap(); OthersCanRun() {
				d -= used
			} else {
				d -= real
			}
		}
		f()
	}()
	return func() {
		close(stopped)
		<-done
	}
}

// OthersCanRun reports whether any goroutine but the caller has a processor or wants one.
func OthersCanRun() bool {
	counts := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(counts)
	return counts[0].Value.Uint64()+counts[1].Value.Uint64() > 1
}
