package bubble

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// watchInterval is how soon, in real time, a bubble in which nothing moves is looked at.
const watchInterval = 2 * time.Millisecond

// watchdog keeps real time for a bubble, from outside it.
type watchdog struct {
	progress  atomic.Int64
	isWaiting atomic.Bool
	patience  atomic.Int64
	// stillFor is the real time since progress was last stillAt.
	stillAt, stillFor atomic.Int64

	mu     sync.Mutex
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
func (w *watchdog) attach(nudge func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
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

// watch nudges the bubble whenever it stands still, until it ends or is abandoned.
func (w *watchdog) watch(ended <-chan bool, abandoned <-chan struct{}) (leaked, gaveUp bool) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	movedAt := time.Now()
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
			movedAt = time.Now()
			w.stillFor.Store(0)
			w.stillAt.Store(progress)
			continue
		}
		w.stillFor.Store(int64(time.Since(movedAt)))
		w.nudge()
	}
}

func (w *watchdog) nudge() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.resume == nil {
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
