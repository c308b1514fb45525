// Package bubble runs code on virtual time, and tells when all of it has come to rest.
//
// It is a testing/synctest bubble with the gaps closed. synctest.Wait never returns while a
// goroutine waits for a mutex, and controllers hold locks across calls; so a watchdog outside
// wakes the bubble's main goroutine whenever nothing moves, to look at the stacks instead.
package bubble

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	// defaultPatience is the processor time for which a goroutine may compute, or the real time
	// for which it may wait outside the bubble.
	defaultPatience = 10 * time.Second
	// stallPatience is how long a frozen clock is watched, in case the lock is held from outside.
	stallPatience = 250 * time.Millisecond
	// busyLooks is how often lock waiters must be seen while code outside the bubble is running.
	busyLooks = 5
)

// Rest says how the other goroutines have come to rest.
type Rest int

const (
	// Idle means that all wait for the clock or for each other.
	Idle Rest = iota
	// Locked means that some wait for a mutex, so that the clock cannot move.
	Locked
	// Hung means that one has run, or waited for the outside world, for too long.
	Hung
)

// Bubble is the main goroutine's handle. Only Wake, Progress and Visit may be called by others.
type Bubble struct {
	id        string
	wake      chan struct{}
	ask       chan struct{}
	idle      chan struct{}
	nudged    chan struct{}
	neverStop chan struct{}
	timer     *time.Timer
	asking    bool
	locked    bool
	stuck     bool
	watchdog  *watchdog
	// ignoresLeaks saves the dump of all stacks that would list them.
	ignoresLeaks bool
}

var (
	oneAtATime sync.Mutex
	// spinners counts the busy loops that earlier runs left behind. Each needs a thread of its own.
	spinners int
	// ballast is never touched, and so takes no memory. It makes the collector run after every
	// fifty small runs instead of every ten, and leaves the process's own settings alone.
	ballast = sync.OnceValue(func() []byte { return make([]byte, 64<<20) })
)

// Aftermath is what a run left behind.
type Aftermath struct {
	// Leaked lists the goroutines that were still blocked at the end of a run that was not abandoned.
	Leaked []Goroutine
	// Spinning is set if a goroutine of an abandoned run still uses the processor.
	Spinning bool
	// Unread is set if the stacks could not be read, so that a leak or a lock may have been missed.
	Unread error
}

// Run calls main in a new bubble whose clock reads start. Runs in one process take turns.
// If main returns with the bubble stalled or hung, its goroutines are abandoned.
func Run(start time.Time, settings Settings, main func(*Bubble)) Aftermath {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	ballast()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1 + spinners))

	b := &Bubble{watchdog: newWatchdog()}
	abandoned, ended := make(chan struct{}), make(chan bool, 1)
	var restore func()
	go func() {
		// The only panic that reaches here is synctest's complaint about blocked goroutines.
		defer func() { ended <- recover() != nil }()
		synctest.Test(new(testing.T), func(*testing.T) {
			time.Sleep(time.Until(start))
			b.open()
			restore = settings.install(b.neverStop)
			main(b)
			b.close()
			if b.stuck {
				close(abandoned)
			}
		})
	}()

	defer func() { restore() }()
	leaked, gaveUp := b.watchdog.watch(ended, abandoned)
	if (!leaked || b.ignoresLeaks) && !gaveUp {
		return Aftermath{}
	}
	s := takeSnapshot(b.id)
	left := Aftermath{Unread: s.unread}
	switch {
	case !gaveUp:
		if left.Leaked = s.inside; len(s.inside) == 0 && s.unread == nil {
			left.Unread = unreadable("it does not show the goroutines that the run left behind")
		}
	case slices.ContainsFunc(s.inside, Goroutine.Running):
		spinners++
		left.Spinning = true
	}
	return left
}

func (b *Bubble) open() {
	b.id = currentBubble()
	b.wake, b.nudged = make(chan struct{}, 1), make(chan struct{}, 1)
	b.ask, b.idle = make(chan struct{}, 1), make(chan struct{}, 1)
	b.neverStop = make(chan struct{})
	// Unlike a channel's timer, this one stops the clock's jumps even while nobody waits for it.
	b.timer = time.AfterFunc(time.Hour, b.Wake)
	b.watchdog.attach(b.id, func() { signal(b.nudged) })
	go func() {
		for range b.ask {
			synctest.Wait()
			b.idle <- struct{}{}
		}
	}()
}

func (b *Bubble) close() {
	if !b.stuck && b.Quiet() != Idle {
		b.stuck = true
	}
	b.timer.Stop()
	b.watchdog.detach()
	close(b.ask)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Wake ends a Sleep.
func (b *Bubble) Wake() { signal(b.wake) }

// Progress tells the watchdog that a long computation is getting somewhere.
func (b *Bubble) Progress() { b.watchdog.progress.Add(1) }

// Allow gives goroutines more time than usual, for a large cluster.
func (b *Bubble) Allow(extra time.Duration) {
	b.watchdog.patience.Store(int64(defaultPatience + extra))
}

// Quiet waits until no other goroutine can run. The clock does not move.
func (b *Bubble) Quiet() Rest {
	b.Progress()
	defer b.watchdog.waiting()()
	if !b.asking {
		b.asking = true
		b.ask <- struct{}{}
	}
	for looks := 0; !b.watchdog.expired(0); {
		if b.locked || looks > 0 {
			runtime.Gosched()
		} else {
			select {
			case <-b.idle:
				b.asking = false
				b.drain()
				return Idle
			case <-b.nudged:
			}
		}
		s := takeSnapshot(b.id)
		switch b.locked = false; {
		case b.watchdog.awaitsVisitors(s):
			b.drain()
			return Locked
		case !s.onlyLocksBlock():
			looks = 0
		case s.othersBusy() && looks < busyLooks:
			looks++
		default:
			b.locked = true
			b.drain()
			return Locked
		}
	}
	b.stuck = true
	return Hung
}

func (b *Bubble) drain() {
	select {
	case <-b.wake:
	default:
	}
}

// Sleep lets the clock run for d at most. It ends early if Wake is called, if the clock cannot move,
// or for no reason. Quiet must have returned Idle before it, and must be called after it.
func (b *Bubble) Sleep(d time.Duration) {
	defer b.watchdog.waiting()()
	b.timer.Reset(d)
	select {
	case <-b.wake:
	case <-b.nudged:
	}
}

// Stalled is called when Quiet has returned Locked and nothing is left that could free the lock.
// It reports whether the lock stays held, which dooms the bubble.
func (b *Bubble) Stalled() bool {
	b.Progress()
	defer b.watchdog.waiting()()
	for !b.watchdog.expired(stallPatience) {
		select {
		case <-b.idle:
			b.asking, b.locked = false, false
			return false
		case <-b.nudged:
		}
		if !takeSnapshot(b.id).onlyLocksBlock() {
			return false
		}
	}
	b.stuck = true
	return true
}

// Stuck reports whether the bubble has hung or stalled for good.
func (b *Bubble) Stuck() bool { return b.stuck }

// IgnoreLeaks leaves [Aftermath.Leaked] empty.
func (b *Bubble) IgnoreLeaks() { b.ignoresLeaks = true }

// StopTheUnstoppable closes wait.NeverStop, so that what runs until the process ends does end.
func (b *Bubble) StopTheUnstoppable() { close(b.neverStop) }

// Goroutines returns the others in the bubble.
func (b *Bubble) Goroutines() []Goroutine { return takeSnapshot(b.id).inside }
