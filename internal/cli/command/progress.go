package command

import (
	"fmt"
	"os"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/text/words"
)

// progressLine redraws one line on the terminal.
type progressLine struct {
	name  string
	drawn time.Time
}

const eraseLine = "\r\x1b[K"

func (l *progressLine) show(p explore.Progress) {
	if time.Since(l.drawn) < 100*time.Millisecond {
		return
	}
	l.drawn = time.Now()
	phase := p.Phase
	if phase == "sweep" {
		phase = fmt.Sprintf("sweep of %d", p.Sweep)
	}
	fmt.Fprintf(os.Stderr, "%s%s: %s, %s (%s)", eraseLine, words.Shorten(words.Printable(l.name), 28), words.Count(p.Runs, "run"), words.Count(p.Failures, "failure"), phase)
}

func (l *progressLine) clear() {
	if !l.drawn.IsZero() {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
