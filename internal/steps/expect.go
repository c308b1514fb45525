package steps

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (p *Player) expect(from replay.Step, step scenarios.Step) error {
	p.cluster.Note(from)
	expectation, err := checks.NewExpectation(step.Expect, p.cluster.KnownKinds())
	if err != nil {
		return err
	}
	judged, met := len(p.cluster.Events()), expectation.Holds(p.cluster, time.Now())
	late := p.cluster.Await(time.Duration(step.Expect.Within), func() bool {
		events := p.cluster.Events()
		if !met && slices.ContainsFunc(events[judged:], expectation.Concerns) {
			met = expectation.Holds(p.cluster, time.Now())
		}
		judged = len(events)
		return met
	})
	if met || p.cluster.Stopped() || !late && expectation.Holds(p.cluster, time.Now()) {
		return nil
	}
	finding := expectation.Failure(p.cluster, time.Now())
	if finding.Step = &from; late {
		finding.Message = fmt.Sprintf("%s was not met by its deadline, which passed during an interleave.", expectation.Text())
	}
	p.cluster.Stop(finding)
	return nil
}

func (p *Player) checkExpect(step scenarios.Step) error {
	_, err := checks.NewExpectation(step.Expect, p.cluster.Kinds())
	return err
}
