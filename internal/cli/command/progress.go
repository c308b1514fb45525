package command

import (
	"fmt"
	"io"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/text/words"
)

// progress tells how a search is going: on one line that a terminal redraws, or elsewhere on a new line now and then.
type progress struct {
	w        io.Writer
	name     string
	terminal bool
	every    time.Duration
	shown    time.Time
}

const eraseLine = "\r\x1b[K"

func newProgress(w io.Writer, name string, terminal bool) *progress {
	p := &progress{w: w, name: words.Printable(name), terminal: terminal, every: 30 * time.Second, shown: time.Now()}
	if terminal {
		p.every = 100 * time.Millisecond
	}
	return p
}

func (p *progress) show(at explore.Progress) {
	if time.Since(p.shown) < p.every {
		return
	}
	p.shown = time.Now()
	phase, counts := at.Phase, words.Count(at.Runs, "run")+", "+words.Count(at.Failures, "failure")
	if phase == "sweep" {
		phase = fmt.Sprintf("sweep of %d", at.Sweep)
	}
	if at.Warnings > 0 {
		counts += ", " + words.Count(at.Warnings, "warning")
	}
	if p.terminal {
		fmt.Fprintf(p.w, "%s%s: %s (%s)", eraseLine, words.Shorten(p.name, 24), counts, phase)
	} else {
		fmt.Fprintf(p.w, "%s: %s (%s)\n", p.name, counts, phase)
	}
}

func (p *progress) found(f explore.Failure) {
	p.clear()
	fmt.Fprintf(p.w, "%s: run %d found %s (%s): %s\n", p.name, f.FirstRun,
		words.Printable(f.Finding.Name), f.Finding.Outcome, words.Shorten(words.Printable(f.Finding.Message), 300))
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.w, eraseLine)
	}
}
