// Package steps carries out a scenario's steps against a [Cluster].
package steps

import (
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Cluster is what steps act on.
type Cluster interface {
	API
	Clock
	Log
	// Inject starts a fault.
	Inject(number int, step scenarios.Step) error
}

// API is a cluster's API server.
type API interface {
	// Kinds are served now. KnownKinds also has those that the scenario will define.
	Kinds() *kinds.Set
	KnownKinds() *kinds.Set
	Decode(scenarios.Fields) (*kinds.Kind, kinds.Object, error)
	Get(resource, namespace, name string) kinds.Object
	List(resource, namespace string) []kinds.Object
	// Write is logged as the step, and Do is not logged.
	Write(replay.Step, *apiserver.Request) *apiserver.Response
	Do(*apiserver.Request) *apiserver.Response
	Webhooks() (served, up bool)
}

// Clock lets a cluster go on.
type Clock interface {
	Wait(time.Duration)
	Settle()
	SettleUnless(done func() bool)
	Await(within time.Duration, met func() bool) (late bool)
}

// Log is a run's record.
type Log interface {
	Events() []*replay.Event
	State() *replay.State
	Note(replay.Step)
	Stop(replay.Finding)
	Stopped() bool
}

// action is one kind of step. check, which may be nil, resolves its names and changes nothing.
type action struct {
	play  func(*Player, replay.Step, scenarios.Step) error
	check func(*Player, scenarios.Step) error
}

// actions holds the steps by their keys. Any other step is a fault, for the cluster to inject.
var actions = map[string]action{
	"apply":  {(*Player).apply, (*Player).checkApply},
	"patch":  {(*Player).patch, (*Player).checkPatch},
	"delete": {(*Player).delete, (*Player).checkDelete},
	"expect": {(*Player).expect, (*Player).checkExpect},
	"wait":   {play: (*Player).wait},
	"settle": {play: (*Player).settle},
}

// Player plays the steps of one run.
type Player struct {
	scenario *scenarios.Scenario
	cluster  Cluster
	// applied holds each object's last manifest.
	applied map[replay.Ref]scenarios.Fields
}

// NewPlayer returns a player for one run of the scenario.
func NewPlayer(sc *scenarios.Scenario, cluster Cluster) *Player {
	return &Player{scenario: sc, cluster: cluster, applied: map[replay.Ref]scenarios.Fields{}}
}

// Play carries out a step. An error is the scenario's fault.
func (p *Player) Play(number int, step scenarios.Step) error {
	from := replay.Step{Number: number, Text: step.String()}
	key, _ := match.StepKind(step)
	if action, ok := actions[key]; ok {
		return action.play(p, from, step)
	}
	p.cluster.Note(from)
	return p.cluster.Inject(number, step)
}

// Check finds what is wrong with a step, in a cluster that makes a dry run.
func (p *Player) Check(step scenarios.Step) error {
	key, _ := match.StepKind(step)
	switch action, ok := actions[key]; {
	case !ok:
		return p.cluster.Inject(0, step)
	case action.check != nil:
		return action.check(p, step)
	}
	return nil
}

func (p *Player) wait(from replay.Step, step scenarios.Step) error {
	p.cluster.Note(from)
	p.cluster.Wait(time.Duration(*step.Wait))
	return nil
}

func (p *Player) settle(from replay.Step, _ scenarios.Step) error {
	p.cluster.Note(from)
	p.cluster.Settle()
	return nil
}
