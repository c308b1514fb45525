package bubble

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/cputime"
)

const (
	// watchInterval is how soon, in real time, a bubble in which nothing moves is looked at.
	watchInterval = 2 * time.Millisecond
	// longestLookGap bounds the time between looks, which grows while nothing moves.
	longestLookGap = 100 * time.Millisecond
	// While something computes, a look waits this long for each goroutine: ten times what it costs to dump one.
	gapPerGoroutine, longestComputingGap = 200 * time.Microsecond, time.Second
)

// watchdog keeps real time for a bubble, from outside it.
type watchdog struct {
	progress  atomic.Int64
	isWaiting atomic.Bool
	patience  atomic.Int64
	visitors  atomic.Int32
	// stillFor is the time charged since progress was last stillAt.
	stillAt, stillFor atomic.Int64

	mu     sync.Mutex
	bubble string
	resume func() (struct{}, bool)
	stop   func()
}

func newWatchdog() *watchdog {
	w := &watchdog{}
	w.patience.Store(int64(defaultPatience))
	return w
}

// attach, called inside the bubble, gives the watchdog a way to run nudge there. Go forbids
// touching a bubble's channels from outside, but a coroutine may be resumed from anywhere,
// and does not stop the clock while it is suspended.
func (w *watchdog) attach(bubble string, nudge func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bubble = bubble
	w.resume, w.stop = iter.Pull(func(yield func(struct{}) bool) {
		for nudge(); yield(struct{}{}); {
			nudge()
		}
	})
}

func (w *watchdog) detach() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	w.resume = nil
}

// waiting marks the main goroutine as waiting for the others, until the result is called.
func (w *watchdog) waiting() func() {
	w.isWaiting.Store(true)
	return func() { w.isWaiting.Store(false) }
}

// expired reports whether nothing has moved for limit or, if that is 0, for the whole patience.
func (w *watchdog) expired(limit time.Duration) bool {
	if limit == 0 {
		limit = time.Duration(w.patience.Load())
	}
	return w.stillAt.Load() == w.progress.Load() && time.Duration(w.stillFor.Load()) > limit
}

// watch looks into the bubble whenever it stands still, until it ends or is abandoned.
func (w *watchdog) watch(ended <-chan bool, abandoned <-chan struct{}) (leaked, gaveUp bool) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var stopwatch cputime.Stopwatch
	stopwatch.Start()
	var still, lookAt, lookedAt time.Duration
	for {
		select {
		case leaked := <-ended:
			return leaked, false
		case <-abandoned:
			return false, true
		case <-ticker.C:
		}
		runtime.Gosched() // Whatever can run goes first: a look at the stacks is costly.
		if progress := w.progress.Load(); progress != w.stillAt.Load() || !w.isWaiting.Load() {
			still, lookAt, lookedAt = 0, 0, 0
			stopwatch.Start()
			w.stillFor.Store(0)
			w.stillAt.Store(progress)
		} else if still += stopwatch.Tick(); still > lookAt && !putsOff(still-lookedAt) {
			lookAt, lookedAt = min(2*still, still+longestLookGap), still
			w.look(stopwatch.Lap())
		}
	}
}

// putsOff reports whether a look should wait for a computation, which is nearly always the bubble's own.
func putsOff(sinceLast time.Duration) bool {
	gap := min(time.Duration(runtime.NumGoroutine())*gapPerGoroutine, longestComputingGap)
	return sinceLast < gap && cputime.OthersCanRun()
}

// charge returns how much of a lap counts against a bubble. Waiting for a processor is not a hang: so while
// anything computes, only the bubble's share of processor time counts, or all of it if the bubble waits for others.
func (s snapshot) charge(real, used time.Duration) time.Duration {
	running := func(goroutines []Goroutine) (n time.Duration) {
		for _, g := range goroutines {
			if g.Running() {
				n++
			}
		}
		return n
	}
	switch inside, outside := running(s.inside), running(s.outside); {
	case inside > 0:
		return used * inside / (inside + outside)
	case outside > 0:
		return min(used, real)
	}
	return real
}

// look charges the bubble for a lap in which it stood still, and nudges it if it cannot go on by itself.
func (w *watchdog) look(real, used time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.resume == nil {
		return
	}
	s := takeSnapshot(w.bubble)
	w.stillFor.Add(int64(s.charge(real, used)))
	if !s.onlyLocksBlock() && !w.awaitsVisitors(s) && !w.expired(0) {
		return
	}
	// The runtime counts a resumed coroutine as running only if its caller is in a bubble too.
	// Waiting on a channel from outside keeps that second bubble from looking deadlocked.
	done := make(chan struct{})
	synctest.Test(new(testing.T), func(*testing.T) {
		go func() {
			defer close(done)
			w.resume()
		}()
		<-done
	})
}
