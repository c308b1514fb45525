package command

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/text/words"
)

// progress tells how a search is going: on one line that a terminal redraws, or elsewhere on a new line now and then.
// It goes by the clock, since one run may take long.
type progress struct {
	w        io.Writer
	name     string
	terminal bool
	// mostRuns is 0 for a search that only time bounds.
	mostRuns int
	began    time.Time

	mu      sync.Mutex
	at      explore.Progress
	timer   *time.Timer
	stopped bool
}

const (
	eraseLine = "\r\x1b[K"
	// maxRedrawn keeps the line from wrapping, after which it could not be erased.
	maxRedrawn = 78
)

// startProgress returns one that must be stopped.
func startProgress(w io.Writer, name string, terminal bool, mostRuns int) *progress {
	p := &progress{w: w, name: words.Printable(name), terminal: terminal, mostRuns: mostRuns, began: time.Now()}
	every := 5 * time.Second
	if terminal {
		every = 100 * time.Millisecond
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(every, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.stopped {
			p.show()
			p.timer.Reset(every)
		}
	})
	return p
}

func (p *progress) update(at explore.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = at
}

func (p *progress) show() {
	state := fmt.Sprintf("%s, %s", time.Since(p.began).Truncate(time.Second), p.state())
	if p.terminal {
		fmt.Fprint(p.w, eraseLine, words.Shorten(words.Shorten(p.name, 24)+": "+state, maxRedrawn))
	} else {
		fmt.Fprintf(p.w, "%s: %s\n", p.name, state)
	}
}

func (p *progress) state() string {
	at := p.at
	phase, runs := at.Phase, words.Count(at.Runs, "run")
	switch {
	case phase == "":
		return "making the plain run"
	case phase == "shrink" && at.Shrinking == 0:
		return "confirming " + words.Count(at.Failures+at.Warnings, "finding")
	case phase == "shrink":
		return fmt.Sprintf("shrinking finding %d of %d, at try %d", at.Shrinking, at.ToShrink, at.Tries+1)
	case phase == "sweep":
		phase = fmt.Sprintf("sweep of %d", at.Sweep)
	}
	if p.mostRuns > 0 {
		runs = fmt.Sprintf("%d of %s", at.Runs, words.Count(p.mostRuns, "run"))
	}
	found := words.Count(at.Failures, "failure")
	if at.Warnings > 0 {
		found += ", " + words.Count(at.Warnings, "warning")
	}
	return fmt.Sprintf("%s, %s (%s)", runs, found, phase)
}

func (p *progress) found(f explore.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintf(p.w, "%s: run %d found %s (%s): %s\n", p.name, f.FirstRun,
		words.Printable(f.Finding.Name), f.Finding.Outcome, words.Shorten(words.Printable(f.Finding.Message), 300))
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
	p.clear()
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.w, eraseLine)
	}
}
