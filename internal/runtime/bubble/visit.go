package bubble

import (
	"slices"
	"sync"
	"time"
)

// Visit says that something outside waits for the main goroutine, until leave is called. A goroutine inside may be
// waiting for it in turn, as for a kubectl that it has started. So meanwhile Quiet takes any such wait for a lock.
func (b *Bubble) Visit() (leave func()) {
	b.watchdog.visitors.Add(1)
	end := sync.OnceFunc(func() { b.watchdog.visitors.Add(-1) })
	// A visit that waits for the clock would never end. Once it no longer counts, Quiet sees the hang.
	overdue := time.AfterFunc(time.Duration(b.watchdog.patience.Load()), end)
	return func() {
		overdue.Stop()
		end()
	}
}

func (w *watchdog) awaitsVisitors(s snapshot) bool {
	return w.visitors.Load() > 0 &&
		slices.ContainsFunc(s.inside, Goroutine.StopsClock) && !slices.ContainsFunc(s.inside, Goroutine.Running)
}
