package host

import (
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

// past is what the starts of one main have left in this process.
type past struct {
	mu     sync.Mutex
	latest *pod
	// closed holds the channels of package variables that the latest start has closed.
	closed []exact.Channel
	// good holds each container with which a start has got as far as the cluster.
	good map[string]bool
}

// begin reports whether no start with the same container has worked before.
func (h *past) begin(p *pod) (isFirst bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, channel := range h.closed {
		channel.Reopen()
	}
	h.latest, h.closed = p, nil
	return !h.good[fmt.Sprint(p.given)]
}

func (h *past) worked(p *pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.good == nil {
		h.good = map[string]bool{}
	}
	h.good[fmt.Sprint(p.given)] = true
}

// Closing implements [exact.Pod]. Many programs close a package variable's channel so as to set up signals only once.
func (p *pod) Closing(channel exact.Channel) (allowed bool) {
	if calledUnder("sync.(*Once).") {
		return true // The Once stays done, so the channel must stay closed.
	}
	h := &p.registration.past
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == p {
		h.closed = append(h.closed, channel)
	}
	return h.latest == p
}

// calledUnder reports whether the calling goroutine is inside a function whose name starts so.
func calledUnder(prefix string) bool {
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, prefix) {
			return true
		}
	}
	return false
}
