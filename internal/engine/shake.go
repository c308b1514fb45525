package engine

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// A shaken spec has a seed's short holds. It may also have one call in refuseOneIn refused.
// Each of the test's writes allows so many more of either.
const (
	refuseOneIn      = 6
	holdsPerWrite    = 12
	refusalsPerWrite = 1
)

// shaking is what a session adds to a seed.
type shaking struct {
	refuses  bool
	refusals int
	// readAt holds when the test first made each cached read since it last wrote, and
	// staleAt when one was last out of date on that first try.
	readAt  map[readAt]time.Duration
	staleAt time.Duration
}

// Shake draws holds, and with refuse also refusals, from a seed. With 0 it draws no more.
func (l *Live) Shake(seed uint64, refuse bool) {
	f := &l.e.faults
	f.random, f.counts, f.drawn = nil, map[any]int{}, nil
	if seed != 0 {
		f.random = rand.New(rand.NewPCG(seed, 0))
	}
	l.shaking = shaking{refuses: refuse}
	l.shaking.noteWrite(f)
}

func (s *shaking) noteWrite(f *faults) {
	f.allowance, s.refusals, s.readAt = holdsPerWrite, refusalsPerWrite, nil
}

// drawRefusal may refuse a reconcile's call. A webhook's is left alone, since that would refuse a call of the test.
func (l *Live) drawRefusal(c *call) {
	random, s := l.e.faults.random, &l.shaking
	reconciles := c.pass.isOpen() && c.pass.began.Reconciler != "" || !c.process.controller.program.Manager
	if random == nil || !s.refuses || s.refusals == 0 || !reconciles || c.plan.refusal != nil ||
		c.req == nil || c.isBackground() || kinds.Incidental(c.req.Kind.Resource) || random.IntN(refuseOneIn) != 0 {
		return
	}
	s.refusals--
	code := http.StatusInternalServerError
	if c.req.Verb == apiserver.Update && c.logged.IfVersion != "" && random.IntN(2) == 0 {
		code = http.StatusConflict
	}
	c.plan.refusal = &fault{kind: "fail", fail: &scenarios.Fail{Code: code}}
}

// noteTestRead logs the test's read from a manager's cache if that is behind, and the test is not polling it.
func (l *Live) noteTestRead(p *Process, read *replay.Call, seen []replay.Version) {
	e, s := l.e, &l.shaking
	key := readAt{readKey{read.Ref, read.Labels, read.Fields}, read.Source, read.CalledFrom}
	if first, known := s.readAt[key]; known && first < e.now() {
		return
	}
	if s.readAt == nil {
		s.readAt = map[readAt]time.Duration{}
	}
	s.readAt[key] = e.now()
	concerns := func(d delivery) bool {
		obj, ok := d.event.Object.(kinds.Object)
		return ok && (read.Ref.Name == "" || read.Ref.Name == obj.GetName()) &&
			(read.Ref.Namespace == "" || read.Ref.Namespace == obj.GetNamespace())
	}
	if slices.ContainsFunc(e.agenda.streams, func(open *stream) bool {
		return open.process == p && open.kind.Resource == read.Ref.Resource && slices.ContainsFunc(open.pending, concerns)
	}) {
		s.staleAt = e.now()
		e.log(&replay.Event{Type: replay.Read, Actor: replay.ScenarioActor, Call: read, Seen: seen})
	}
}

// JustReadStale reports whether the test has just gone on from a read of a cache that was behind.
func (l *Live) JustReadStale() bool {
	return l.shaking.staleAt > 0 && l.e.now()-l.shaking.staleAt <= longestDrawnHold*callLatency
}
