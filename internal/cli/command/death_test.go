package command

import (
	"testing"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/replay"
)

func TestOnlyAPanicInTheUsersCodeIsAViolation(t *testing.T) {
	const (
		start     = "panic: oops\n\ngoroutine 7 [running, synctest bubble 1]:\n"
		check     = "github.com/reconsim/reconsim/internal/checks.sameEnd()\n\t/src/checks/sameend.go:39 +0x1\n"
		own       = "example.com/shop.rule()\n\t/shop/rule.go:9 +0x1\n"
		scheduler = "github.com/reconsim/reconsim/internal/engine.(*engine).run(0x1)\n\t/src/engine/engine.go:9 +0x1\n"
	)
	for crash, want := range map[string]replay.Outcome{
		start + check + scheduler: replay.Inconclusive,
		start + own + scheduler:   replay.Violated,
		start + own:               replay.Violated,
	} {
		if got := verdictOfDeath(&worker.Death{Crash: crash}, 0, false); got.Outcome != want {
			t.Errorf("got %+v for\n%s", got, crash)
		}
	}
}
