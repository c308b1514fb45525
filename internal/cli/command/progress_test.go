package command

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/reconsim/reconsim/internal/explore"
)

func TestProgressGoesByTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := startProgress(&out, "shop", false, 200)
		time.Sleep(6 * time.Second)
		for _, at := range []explore.Progress{
			{Phase: "sweep", Runs: 40, Sweep: 90},
			{Phase: "random", Runs: 150, Failures: 1, Warnings: 2},
			{Phase: "shrink", Failures: 1, Warnings: 2},
			{Phase: "shrink", Shrinking: 2, ToShrink: 3, Tries: 16},
		} {
			p.update(at)
			time.Sleep(5 * time.Second)
		}
		p.stop()
		time.Sleep(time.Minute)
		const want = `shop: 5s, making the plain run
shop: 10s, 40 of 200 runs, 0 failures (sweep of 90)
shop: 15s, 150 of 200 runs, 1 failure, 2 warnings (random)
shop: 20s, confirming 3 findings
shop: 25s, shrinking finding 2 of 3, at try 17
`
		if out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}

func TestProgressFitsATerminalsLineAndLeavesItEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := startProgress(&out, strings.Repeat("n", 50), true, 100_000)
		p.update(explore.Progress{Phase: "sweep", Runs: 10_000, Sweep: 20_000, Failures: 10, Warnings: 10})
		time.Sleep(150 * time.Millisecond)
		p.stop()
		drawn := strings.Split(out.String(), eraseLine)
		if len(drawn) != 3 || utf8.RuneCountInString(drawn[1]) >= 80 || drawn[2] != "" {
			t.Errorf("got %q", drawn)
		}
	})
}
