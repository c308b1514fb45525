package engine

import (
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func standInOptions(sc *scenarios.Scenario) standin.Options {
	return standin.Options{Format: sc.Version, Switches: sc.StandIns, Pods: sc.Pods}
}

// standInHost implements [standin.Host].
type standInHost struct{ *engine }

type turnKey struct{ standIn, key string }

func (h standInHost) Now() time.Time { return time.Now() }

func (h standInHost) NotModelled(what string) { h.notModelled(what) }

func (h standInHost) Do(standIn string, req *apiserver.Request) *apiserver.Response {
	return h.request(&replay.Event{Type: replay.Called, Actor: standIn, StandIn: true}, req)
}

// request serves and logs a request that the scheduler makes itself.
func (e *engine) request(event *replay.Event, req *apiserver.Request) *apiserver.Response {
	event.Call = describe(req)
	response := e.server.Do(req)
	describeAnswer(event.Call, response, response)
	e.record(event, response.Changes)
	if response.NotModelled != "" {
		e.notModelled(response.NotModelled)
	}
	return response
}

func (h standInHost) Schedule(standIn, key string, at time.Time) {
	h.scheduleTurn(turnKey{standIn, key}, at.Sub(h.Start), false)
}

func (e *engine) scheduleTurn(turn turnKey, due time.Duration, checked bool) {
	a := &e.agenda
	if pending := a.turnOf[turn]; pending != nil {
		if pending.due <= due || pending.held {
			return
		}
		pending.cancelled = true
	}
	if a.turnOf == nil {
		a.turnOf = map[turnKey]*timer{}
	}
	t := a.set(&a.turns, due, func() {
		delete(a.turnOf, turn)
		if e.closing {
			return
		}
		if hold := e.holdOfTurn(turn.standIn, checked); hold > 0 {
			e.scheduleTurn(turn, e.now()+hold, true)
			return
		}
		a.inTurn = true
		e.standIns.Turn(turn.standIn, turn.key)
		a.inTurn = false
	})
	t.held, a.turnOf[turn] = checked, t
}
