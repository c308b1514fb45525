package bubble

import "slices"

// Visit says that something outside waits for the main goroutine, until leave is called. A goroutine inside may be
// waiting for it in turn, as for a kubectl that it has started. So meanwhile Quiet takes any such wait for a lock.
func (b *Bubble) Visit() (leave func()) {
	b.watchdog.visitors.Add(1)
	return func() { b.watchdog.visitors.Add(-1) }
}

func (w *watchdog) awaitsVisitors(s snapshot) bool {
	return w.visitors.Load() > 0 &&
		slices.ContainsFunc(s.inside, Goroutine.StopsClock) && !slices.ContainsFunc(s.inside, Goroutine.Running)
}
