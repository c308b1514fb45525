package explore_test

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/replay"
)

func TestAFaultMayOutlastAStateThatPasses(t *testing.T) {
	const history = oneWidget + `  - expect: {object: widget/w, match: {status: {phase: Warming}}, within: 5s}
  - expect: {object: widget/w, match: {status: {phase: Ready}}, within: 1m}
explore: {only: [delay], durations: [1m]}`
	warms := func(p *pass) error {
		if p.result.RequeueAfter = time.Until(p.widget.GetCreationTimestamp().Add(10 * time.Second)); p.result.RequeueAfter > 0 {
			return p.report("phase", "Warming")
		}
		p.result.RequeueAfter = 0
		return p.report("phase", "Ready")
	}
	if result := search(t, explore.InProcess(widgets(warms)), history, explore.Options{Runs: 6}); result.Outcome != replay.Passed {
		t.Error(printed(result))
	}

	// This one makes its child only while it is warming, which the run without that step still shows.
	skips := func(p *pass) error {
		if err := warms(p); err != nil || p.result.RequeueAfter == 0 {
			return err
		}
		return p.makeConfig()
	}
	text := printed(search(t, explore.InProcess(widgets(skips)), history, explore.Options{Runs: 6}))
	if !strings.Contains(text, "configmap/w is missing") || strings.Contains(text, "does not match") {
		t.Error(text)
	}
}
