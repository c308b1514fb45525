package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// leader is a process that holds a Lease. Renewing that every two seconds would be nearly all the work
// of a run, so while nobody looks at the Lease and nothing could refuse a renewal, the leader rests.
type leader struct {
	process *Process
	lease   replay.Ref
	// wake is set while it rests, and is told whether the renewal must be sent after all.
	wake chan bool
	// stirred makes its next renewal a real one.
	stirred bool
}

// AwaitRenewal is called before a renewal that follows a successful one. It returns when that could
// matter, or when stopping is closed. If send is false, the renewal counts as made.
func (p *Process) AwaitRenewal(namespace, name string, stopping <-chan struct{}) (send bool) {
	e := p.engine
	if e.Scenario.Version < 2 { // The logs of format 1 scenarios have every renewal, and must replay.
		return true
	}
	lease, wake := replay.Ref{Resource: kinds.Leases, Kind: "Lease", Namespace: namespace, Name: name}, make(chan bool, 1)
	c := p.newCall(nil, &replay.Call{Verb: "update", Ref: lease})
	c.turn = func() {
		if l := e.leaderOf(p, lease); l.stirred || e.couldNotice(c) {
			l.stirred = false
			wake <- true
		} else {
			l.wake = wake
		}
		e.answer(c, answer{})
	}
	if p.wait(context.Background(), c).err != nil {
		return true
	}
	select {
	case send = <-wake:
	case <-stopping:
	}
	return send
}

func (e *engine) leaderOf(p *Process, lease replay.Ref) *leader {
	e.leaders = slices.DeleteFunc(e.leaders, func(l *leader) bool { return l.process.dead.Load() })
	if i := slices.IndexFunc(e.leaders, func(l *leader) bool { return l.process == p && l.lease == lease }); i >= 0 {
		return e.leaders[i]
	}
	e.leaders = append(e.leaders, &leader{process: p, lease: lease, stirred: true})
	return e.leaders[len(e.leaders)-1]
}

// couldNotice reports whether a fault waits for a renewal, or a watch would show it.
func (e *engine) couldNotice(renewal *call) bool {
	asked := renewal.attribute(&replay.Event{Type: replay.Called, Call: renewal.logged})
	waits := func(f *fault) bool { return f.matches != nil && f.times > 0 && f.matches(asked) }
	return !e.faults.off && slices.ContainsFunc(e.faults.armed, waits) ||
		slices.ContainsFunc(e.openStreams(), func(s *stream) bool { return s.kind.Resource == kinds.Leases })
}

// rouse reports whether the leader was resting.
func (l *leader) rouse(send bool) bool {
	if l.wake == nil {
		return false
	}
	l.process.engine.willWake(cause{})
	l.wake <- send
	l.wake = nil
	return true
}

// renewBefore has the Leases that a call asks for renewed, and reports whether it must wait for any.
func (e *engine) renewBefore(c *call) (renewing bool) {
	for _, l := range e.leaders {
		if cmp.Or(c.req.Name, l.lease.Name) == l.lease.Name && l.rouse(true) {
			renewing = true
		}
	}
	return renewing
}

// stirLeaders ends the rest of those whose next renewal might be answered otherwise after an event.
// With no event, that is all of them.
func (e *engine) stirLeaders(event *replay.Event) {
	for _, l := range e.leaders {
		if event == nil || event.Type == replay.Faulted || slices.ContainsFunc(event.Changes, func(change replay.Change) bool {
			_, group, _ := strings.Cut(change.Ref.Resource, ".")
			return group == "rbac.authorization.k8s.io" || group == "admissionregistration.k8s.io" ||
				change.Ref == l.lease && (event.Actor != l.process.Name() || event.Pass != 0)
		}) {
			l.stirred = true
			l.rouse(false)
		}
	}
}
