// Package engine runs one scenario: it owns the clock, decides what happens next, injects faults and writes the log.
//
// One goroutine, the scheduler, makes every decision. Controllers' goroutines only leave requests
// and notes for it, and it takes them up when all of them are at rest, in an order that depends
// on their content and never on their arrival.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/network"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/settle"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Program is a controller that a scenario can start.
type Program struct {
	// Run runs one life of the controller, until ctx ends.
	Run func(ctx context.Context, p *Process) error
	// Manager is set for a controller-runtime manager. Any other program is one long pass.
	Manager bool
	// Main is set for a program's own main, which is one long pass until it starts a manager or takes from a queue.
	Main bool
}

// Config is all that a run needs.
type Config struct {
	Scenario *scenarios.Scenario
	// Programs has one entry for each of the scenario's controllers.
	Programs []Program
	// Servers set up the handlers that play pods and hosts.
	Servers []func(*network.Servers)
	Start   time.Time
	// NewJudge is given the state that the engine keeps, and NewPlayer the cluster that steps act on.
	NewJudge  func(*replay.State) Judge
	NewPlayer func(Cluster) Player
	Settles   Settles
	// References are logged before the final settling.
	References []replay.Event
	// Probe asks for the probes after the final settling.
	Probe bool
	// CutLags ends every lag once a controller only chases the garbage collector. The log is then no longer the scenario's.
	CutLags bool
	// DryRun stops once the objects are loaded and the steps are checked.
	DryRun bool
	// Logged is told of each event, and Logger gets the controllers' own logging.
	Logged func(*replay.Event)
	Logger logr.Logger
}

// Judge is shown each event once its changes are in the state. A finding ends the run.
type Judge interface {
	Observe(*replay.Event)
	Findings() []replay.Finding
	Warnings() []replay.Finding
	// Conclude adds the invariants that had nothing to judge, unless that is allowed.
	Conclude(allowIdle bool) []replay.Finding
	Judged() map[string]int
}

// Player carries out a scenario's steps.
type Player interface {
	Play(number int, step scenarios.Step) error
	// Check finds what is wrong with a step short of carrying it out.
	Check(scenarios.Step) error
}

// Result is a finished run. Its last event holds the verdict.
type Result struct {
	Events []*replay.Event
	State  *replay.State
	// Departures is what the scenario's seed amounted to.
	Departures []scenarios.Departure
	// Turns gives, by the Seq of a stand-in's call, the number of the turn that it opens. A hold counts the same way.
	Turns map[int]int
	// Poisoned is set if a goroutine of the run is still spinning.
	Poisoned bool
	// LagsCut is set if [Config.CutLags] took effect.
	LagsCut bool
}

// InvalidError marks an error as the scenario's or the set-up's fault, not as a controller's behaviour.
type InvalidError struct{ error }

// Invalid marks err as invalid input.
func Invalid(err error) error { return InvalidError{err} }

// Unwrap returns the cause.
func (e InvalidError) Unwrap() error { return e.error }

type engine struct {
	Config
	bubble   *bubble.Bubble
	server   *apiserver.Server
	standIns *standin.Set
	// live is set if a test drives the run, in a [Session].
	live *Live
	// network is nil if the scenario has none.
	network *network.Network
	judge   Judge
	player  Player
	limits  limits
	seed    int64
	// scenarioKinds names the built-in kinds and all that the scenario defines.
	scenarioKinds *kinds.Set

	controllers []*controller
	events      []*replay.Event
	state       *replay.State
	lastReads   lastReads
	findings    []replay.Finding
	stats       replay.Stats
	secrets     secrets
	renamed     renamedEvents
	unused      []replay.Permission
	// series holds the patches of Events that have been answered, and are yet to be written.
	series []*call
	// cleanups undo what programs have done to the process. The engine's mutex guards them.
	cleanups []func()
	// writes counts controllers' requests for changes.
	writes  int
	lagsCut bool

	agenda   agenda
	settling *settle.Tracker
	faults   faults
	settles  settleCount
	leaders  []*leader

	// stopped is set when the run's outcome is known, and closing once it has stopped logging.
	stopped, closing bool
	// stepping is set once the steps have begun, and completed if nothing stopped the run before its end.
	stepping, completed bool

	// mu guards what controllers' goroutines touch: these fields, queues and streams.
	mu       sync.Mutex
	arrivals []*call
	notes    []note
	// cause is why keys are being added to queues just now, and epoch orders those additions.
	cause cause
	epoch int
	// unmodelled is something that a client could not do, and misuse a wrong use of the Env.
	unmodelled, misuse string
	shared             map[string]any
	// outages holds those that have begun.
	outages    []*fault
	listOrders listOrders
}

// Run runs a valid scenario.
func Run(config Config) Result {
	e := &engine{Config: config, state: &replay.State{}, seed: config.Scenario.Seed, lastReads: lastReads{}}
	e.limits = newLimits(config.Scenario)
	e.judge, e.player = config.NewJudge(e.state), config.NewPlayer(Cluster{e})
	e.settling = settle.NewTracker(config.Scenario, e.agenda.nextTurn)
	for _, departure := range config.Scenario.Schedule {
		e.seed = cmp.Or(departure.Shuffle, e.seed)
	}
	if e.hasNetwork() {
		network.Prepare()
	}
	settings := bubble.Settings{Seed: e.seed, Logger: config.Logger, Panicked: NotePanic, Exited: noteExit}
	left := bubble.Run(config.Start, settings, func(b *bubble.Bubble) {
		e.bubble = b
		defer e.openNetwork()()
		e.run()
		e.stats.VirtualTime = e.now()
		e.shutDown()
		e.cleanUp()
		if !e.mayHaveLeaked() {
			b.IgnoreLeaks()
		}
	})
	if left.Unread != nil {
		e.stopped = false
		e.invalid(left.Unread)
	}
	e.conclude(left.Leaked)
	defer e.release()
	return Result{Events: e.events, State: e.state, Departures: e.faults.drawn, Turns: e.faults.turnAt, Poisoned: left.Spinning, LagsCut: e.lagsCut}
}

func (e *engine) run() {
	if err := e.load(); err != nil {
		e.invalid(err)
	} else if err := e.armSchedule(); err != nil {
		e.invalid(err)
	}
	if e.stopped || e.DryRun {
		return
	}
	for i, spec := range e.Scenario.Controllers {
		c := &controller{engine: e, order: i, spec: spec, user: userOf(spec), program: e.Programs[i]}
		e.controllers = append(e.controllers, c)
		c.start()
		e.rest() // One at a time, since setting up draws on the global random source.
	}
	e.warmUp()
	e.awaitReadiness()
	for i, step := range e.Scenario.Steps {
		if step.Settle && !e.reachSettle() {
			break
		}
		e.runStep(i+1, step)
	}
	if e.settle(true) {
		e.reportIdleFaults()
		e.probe()
	}
}

// warmUp lets caches fill, while other calls are held for the first step. It ends early
// if the clock cannot get that far, or if a held call would miss its deadline.
func (e *engine) warmUp() {
	e.runUntil(warmUp, func() bool {
		parked := e.agenda.parked
		return e.agenda.locked && len(parked) > 0 && !slices.ContainsFunc(parked, func(c *call) bool { return !c.awaitsSteps }) ||
			slices.ContainsFunc(parked, func(c *call) bool {
				return c.awaitsSteps && !c.deadline.IsZero() && c.deadline.Sub(e.Start) <= 2*warmUp
			})
	})
	e.stepping = true
	for _, c := range e.agenda.parked {
		if c.awaitsSteps {
			c.timer.cancelled = true
			c.timer = e.after(c.latency(), c.timer.run)
		}
	}
}

func (e *engine) load() error {
	sc := e.Scenario
	e.bubble.Allow(time.Duration(len(sc.Objects)) * time.Millisecond)
	e.standIns, e.server = standin.New(standInHost{e}, e.serverOptions(), standInOptions(sc))
	return e.loadObjects()
}

func (e *engine) loadObjects() error {
	sc := e.Scenario
	manifests := make([]map[string]any, len(sc.Objects))
	for i, manifest := range sc.Objects {
		manifests[i] = manifest.Fields
	}
	changes, err := e.standIns.Load(manifests)
	if loadErr, ok := errors.AsType[*apiserver.LoadError](err); ok {
		manifest := sc.Objects[loadErr.Index]
		return at(manifest.At, fmt.Errorf("%s: %w", manifest, loadErr.Err))
	} else if err != nil {
		return err
	}
	e.record(&replay.Event{Type: replay.Loaded, Actor: replay.ScenarioActor}, changes)
	return e.checkNames()
}

// at puts the place in the file, if there is one, before an error.
func at(position scenarios.Position, err error) error {
	if position == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", position, err)
}

func (e *engine) now() time.Duration { return time.Since(e.Start) }

func (e *engine) controller(name string) *controller {
	i := slices.IndexFunc(e.controllers, func(c *controller) bool { return c.spec.Name == name })
	return e.controllers[i]
}

// stop ends the run for the reason given, unless it has ended already.
func (e *engine) stop(finding replay.Finding) {
	if e.live != nil {
		e.live.keep(finding)
	} else if !e.stopped {
		finding.Event = len(e.events)
		e.findings, e.stopped = append(e.findings, finding), true
	}
}

func (e *engine) invalid(err error) {
	e.stop(replay.Finding{Outcome: replay.Invalid, Name: "invalid", Message: err.Error()})
}

func (e *engine) inconclusive(name, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	e.stop(replay.Finding{Outcome: replay.Inconclusive, Name: name, Message: message, Evidence: e.latest(3)})
}

func (e *engine) notModelled(what string) {
	e.inconclusive("not-modelled", "the simulator does not model this: %s", what)
}
