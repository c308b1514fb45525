package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/network"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
)

// Session is a clock and a scheduler that a test's own code drives, in place of a scenario's steps.
// The test opens and closes any number of clusters in it. Only Do and Visit may be called by others than the scheduler.
type Session struct {
	bubble *bubble.Bubble
	start  time.Time
	logger logr.Logger
	test   *bubble.Owner

	engines []*engine
	opened  int
	// woken and locked are as in an agenda. stuck says why the clock has stopped for good.
	woken, locked bool
	stuck         Stuck

	mu      sync.Mutex
	errands []func()
}

// Stuck is a reason why a session cannot go on.
type Stuck int

const (
	// Stalled means that a goroutine waits for a mutex whose holder waits for the clock.
	Stalled Stuck = iota + 1
	// Hung means that one has run, or waited for the outside world, for too long.
	Hung
)

// sessionPatience is added to a bubble's, since a suite may run other programs.
const sessionPatience = 20 * time.Second

// RunSession calls drive as the scheduler of a new session, whose clock reads start.
// The clock stands still except in [Session.RunUntil], so drive may wait for the world outside.
func RunSession(start time.Time, seed int64, logger logr.Logger, drive func(*Session)) error {
	if err := bubble.Supported(); err != nil {
		return err
	}
	network.Prepare()
	s := &Session{start: start.Add(-warmUp), logger: logger, test: bubble.NewOwner("test", seed)}
	settings := bubble.Settings{Seed: seed, Logger: logger, Panicked: NotePanic, Exited: noteExit}
	crashes := utilruntime.ReallyCrash
	return bubble.Run(start, settings, func(b *bubble.Bubble) {
		utilruntime.ReallyCrash = crashes // No check reports the panic, so it must end the test as it would anywhere.
		s.bubble = b
		b.Allow(sessionPatience)
		drive(s)
		for _, e := range slices.Clone(s.engines) {
			e.live.Close()
		}
		b.StopTheUnstoppable()
	}).Unread
}

// Start returns the time from which logs count.
func (s *Session) Start() time.Time { return s.start }

// Go starts a goroutine of the test.
func (s *Session) Go(run func()) {
	s.woken = true
	go func() {
		s.test.Mark(s)
		defer s.bubble.Wake()
		run()
	}()
}

// Do has the scheduler call run, and waits for it. It is for the session's other goroutines.
func (s *Session) Do(run func()) {
	done := make(chan struct{})
	s.later(func() {
		defer close(done)
		run()
	})
	<-done
}

// Visit has a new goroutine of the test call run. It is for goroutines outside the session, and does not wait.
func (s *Session) Visit(run func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	leave := s.bubble.Visit()
	s.errands = append(s.errands, func() {
		s.Go(func() {
			defer leave()
			run()
		})
	})
}

func (s *Session) later(errand func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.errands = append(s.errands, errand)
	s.bubble.Wake()
}

func (s *Session) runErrand() bool {
	s.mu.Lock()
	if len(s.errands) == 0 {
		s.mu.Unlock()
		return false
	}
	errand := s.errands[0]
	s.errands = s.errands[1:]
	s.mu.Unlock()
	errand()
	s.woken = true
	return true
}

// RunUntil lets every cluster go on until the deadline, until done reports true, or until the session is stuck.
func (s *Session) RunUntil(deadline time.Time, done func() bool) {
	s.runUntil(deadline.Sub(s.start), done)
}

func (s *Session) runUntil(deadline time.Duration, done func() bool) {
	for {
		s.rest()
		now := time.Since(s.start)
		for _, e := range s.engines {
			for _, look := range e.agenda.conditions {
				look()
			}
		}
		switch {
		case s.stuck != 0:
			return
		case s.runErrand():
		case done != nil && done() || now >= deadline:
			return
		case slices.ContainsFunc(slices.Clone(s.engines), func(e *engine) bool { return e.decide(now) }):
		case s.locked:
			if s.woken = true; s.bubble.Stalled() {
				s.stop(Stalled)
			}
		default:
			due := deadline
			for _, e := range s.engines {
				due = e.nextDue(due)
			}
			s.woken = true
			s.bubble.Sleep(due - now)
		}
	}
}

func (s *Session) rest() {
	woken := func(e *engine) bool { return e.agenda.woken }
	for s.stuck == 0 && (s.woken || slices.ContainsFunc(s.engines, woken)) {
		rest := s.bubble.Quiet()
		s.woken, s.locked = false, rest == bubble.Locked
		for _, e := range s.engines {
			e.agenda.woken, e.agenda.locked = false, s.locked
			e.takeUp()
		}
		if rest == bubble.Hung {
			s.stop(Hung)
		}
	}
}

func (s *Session) stop(why Stuck) {
	s.stuck = why
	for _, e := range s.engines {
		e.stopped = true
	}
}

// Stuck returns why the session cannot go on, or 0, and what its goroutines are doing.
func (s *Session) Stuck() (Stuck, []bubble.Goroutine) {
	if s.stuck == 0 {
		return 0, nil
	}
	return s.stuck, s.bubble.Goroutines()
}
