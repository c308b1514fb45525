// Package suite runs an envtest suite on virtual time. The test framework stays outside the bubble, with its
// signals, sockets and timeouts, and hands each piece of the suite's own code to one long-lived [engine.Session].
package suite

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/suite/shake"
	"github.com/reconsim/reconsim/scenarios"
)

// Options are what a suite runs with.
type Options struct {
	Name string
	// Seed is Ginkgo's. It sets the clock, and draws the faults of Shake.
	Seed  int64
	Shake shake.Faults
	// Cluster gives every environment its stand-ins and first objects.
	Cluster scenarios.Scenario
	// Logger gets what is written through klog, and LogFolder, if set, the logs of runs.
	Logger    logr.Logger
	LogFolder string
}

// Suite is a suite that is running. Run and End are for goroutines outside its bubble, and the rest for those inside.
type Suite struct {
	Options
	session *engine.Session
	// jobs takes work to the scheduler. chores takes work out of the bubble, and choreDone answers.
	jobs, chores chan func()
	choreDone    chan struct{}
	ended        chan error

	// These are the scheduler's.
	clusters []*Cluster
	opened   int
	spec     *Spec
}

var running atomic.Pointer[Suite]

// Current returns the suite that the calling goroutine belongs to, or nil.
func Current() *Suite {
	if bubble.Inside() {
		return running.Load()
	}
	return nil
}

// Start begins a suite. Suites in one process take turns.
func Start(options Options) (*Suite, error) {
	s := &Suite{
		Options: options, jobs: make(chan func()), chores: make(chan func()),
		choreDone: make(chan struct{}), ended: make(chan error, 1),
	}
	// Each resolver makes channels at its first look-up, and those must not be a bubble's.
	_, _ = net.LookupHost("localhost")
	started := make(chan struct{})
	go func() {
		s.ended <- engine.RunSession(clockFor(s.Seed), s.chance(), s.Logger, func(session *engine.Session) {
			s.session = session
			running.Store(s)
			defer running.Store(nil)
			defer s.takeOverManagers()()
			close(started)
			for job := range s.jobs {
				job()
			}
		})
	}()
	select {
	case err := <-s.ended:
		return nil, err
	case <-started:
	}
	go func() {
		for chore := range s.chores {
			chore()
			s.choreDone <- struct{}{}
		}
	}()
	return s, nil
}

// chance seeds what is left to chance in a run. Unless it is shaken, that is the plain schedule.
func (s *Suite) chance() int64 {
	if s.Shake == shake.None {
		return 0
	}
	return s.Seed
}

// clockFor returns when a suite begins. Ginkgo's seed is by default the time of day, so the clock then agrees
// with any that the suite read while it built its specs, and yet the seed alone decides it.
func clockFor(seed int64) time.Time {
	plain := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	if seed < plain.Unix() || seed > plain.AddDate(100, 0, 0).Unix() {
		return plain
	}
	return time.Unix(seed, 0).UTC()
}

// schedule has the scheduler do a job, for a goroutine outside the bubble.
func (s *Suite) schedule(job func()) {
	done := make(chan struct{})
	s.jobs <- func() {
		defer close(done)
		job()
	}
	<-done
}

// outside does a chore outside the bubble, where the goroutines that it starts do not stop the clock.
func (s *Suite) outside(chore func()) {
	s.chores <- chore
	<-s.choreDone
}

// longestWait bounds the virtual time of one piece of a suite.
const longestWait = 90 * 24 * time.Hour

// ErrGoexit says that a piece of the suite ended its goroutine, as FailNow does.
var ErrGoexit = errors.New("it ended its goroutine")

// Run runs a piece of the suite on virtual time, which stands still from then until the next.
// If ctx ends, so does the piece's context; it then has the grace period, and after that is left behind.
func (s *Suite) Run(ctx context.Context, grace time.Duration, piece func(context.Context)) (err error) {
	s.schedule(func() {
		if err = s.stuck(); err != nil {
			return
		}
		// A channel that was made outside would stop the clock, so the piece gets a context of its own.
		inner, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		var ended, returned atomic.Bool
		s.session.Go(func() {
			defer ended.Store(true)
			defer cancel(errors.New("spec has finished"))
			piece(inner)
			returned.Store(true)
		})
		s.session.RunUntil(time.Now().Add(longestWait), func() bool { return ended.Load() || ctx.Err() != nil })
		if !ended.Load() && ctx.Err() != nil {
			s.session.Go(func() { cancel(context.Cause(ctx)) })
			s.session.RunUntil(time.Now().Add(grace), ended.Load)
		}
		switch err = s.stuck(); {
		case err != nil || ctx.Err() != nil:
		case !ended.Load():
			err = errors.New("reconsim: this has waited for 90 days of virtual time")
		case !returned.Load():
			err = ErrGoexit
		}
	})
	return err
}

// End stops the environments that are left, and then the clock.
func (s *Suite) End() error {
	var left []*Cluster
	s.schedule(func() { left = slices.DeleteFunc(slices.Clone(s.clusters), func(c *Cluster) bool { return c.closed }) })
	var problems []error
	for _, c := range left {
		s.schedule(func() { problems = append(problems, c.close()) })
		problems = append(problems, c.plane.Close())
	}
	close(s.jobs)
	defer close(s.chores)
	return errors.Join(append(problems, <-s.ended)...)
}
