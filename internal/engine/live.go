package engine

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/settle"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Live is one cluster of a [Session]. No finding ends it. Its methods are the scheduler's, but for those of [Live.API].
type Live struct {
	Cluster
	session *Session
	// test makes the calls that are no controller's. It is not among the controllers, so that no fault can name it.
	test   *Process
	steps  int
	closed atomic.Bool
	// lasting counts the faults that outlast a spec.
	lasting int
	shaking shaking
}

// LiveConfig is all that a cluster of a session needs.
type LiveConfig struct {
	// Scenario gives its objects, stand-ins and authorization. The controllers that start are added to it.
	Scenario  *scenarios.Scenario
	NewJudge  func(*replay.State) Judge
	NewPlayer func(Cluster) Player
	// Shuffle, unless it is 0, seeds the order of cached lists.
	Shuffle int64
	// FindWebhook decides which addresses can be reached. It may return what hosted does, which is a manager's handler.
	FindWebhook func(address apiserver.WebhookAddress, hosted func() apiserver.Handler) []apiserver.Handler
}

// Open returns a new cluster.
func (s *Session) Open(config LiveConfig) (*Live, error) {
	sc := config.Scenario
	e := &engine{
		Config: Config{Scenario: sc, Start: s.start, Logger: s.logger},
		bubble: s.bubble, state: &replay.State{}, seed: config.Shuffle, lastReads: lastReads{}, stepping: true,
	}
	e.live = &Live{Cluster: Cluster{e}, session: s}
	tester := &controller{engine: e, order: -1, spec: scenarios.Controller{Name: replay.ScenarioActor}}
	e.live.test = &Process{engine: e, controller: tester, owner: s.test, cancel: func() {}}
	tester.process = e.live.test

	// The test's own deadlines are its limits.
	e.limits = newLimits(sc)
	e.limits.calls, e.limits.callsPerReconcile = math.MaxInt, math.MaxInt
	e.judge, e.player = config.NewJudge(e.state), config.NewPlayer(Cluster{e})
	e.settling = settle.NewTracker(sc, e.agenda.nextTurn)

	options := e.serverOptions()
	options.Seed += int64(s.opened) // Two clusters share no UID.
	options.Webhooks, options.NoQuotaController = liveWebhooks{e, config.FindWebhook}, false
	options.NoControllers = !standInOptions(sc).On("clusterRoleAggregation")
	e.standIns, e.server = standin.New(standInHost{e}, options, standInOptions(sc))
	if err := e.loadObjects(); err != nil {
		return nil, err
	}
	s.opened++
	s.engines = append(s.engines, e)
	return e.live, nil
}

// Launch starts a program under the first of name, name-2 and so on whose last program has ended.
func (l *Live) Launch(name string, program Program) *Process {
	e := l.e
	for n := 1; ; n++ {
		spec := scenarios.Controller{Name: name}
		if n > 1 {
			spec.Name = fmt.Sprint(name, "-", n)
		}
		i := slices.IndexFunc(e.controllers, func(c *controller) bool { return c.spec.Name == spec.Name })
		if i < 0 {
			i = len(e.controllers)
			e.controllers = append(e.controllers, &controller{engine: e, order: i, spec: spec})
			e.Scenario.Controllers = append(e.Scenario.Controllers, spec)
		} else if !e.controllers[i].process.orderly {
			continue
		}
		c := e.controllers[i]
		c.program = program
		c.start()
		return c.process
	}
}

// syncTime outlasts the three polls with which a manager waits for its caches. How many it needs is a race.
const syncTime = 310 * time.Millisecond

// Syncs keeps a manager that is about to start from reconciling until its caches have had time to sync.
func (l *Live) Syncs(p *Process) {
	p.syncedAt = l.e.now() + syncTime
	l.e.after(syncTime, func() {})
}

// Play carries out a step. An error means that the step is wrong.
func (l *Live) Play(step scenarios.Step) error { return l.e.player.Play(l.nextStep(), step) }

// Mark logs a place in the suite, such as the start of a spec.
func (l *Live) Mark(text string) { l.Note(replay.Step{Number: l.nextStep(), Text: text}) }

func (l *Live) nextStep() int {
	l.steps++
	return l.steps
}

// SettleForVerdict waits for the cluster to settle, and tells the judge that this is the end.
func (l *Live) SettleForVerdict() {
	e := l.e
	if why := e.awaitQuiet(func() bool { return false }); why != "" {
		e.reportUnsettled(why, true)
		return
	}
	e.log(&replay.Event{Type: replay.Settled, Settling: &replay.Settling{Since: e.settling.Since(), Final: true}})
}

// TakeFindings returns what would have ended a scenario's run since it was last called.
func (l *Live) TakeFindings() []replay.Finding {
	findings := l.e.findings
	l.e.findings = nil
	return findings
}

// keep records a finding, unless the same one has yet to be taken.
func (l *Live) keep(finding replay.Finding) {
	e := l.e
	if !slices.ContainsFunc(e.findings, func(known replay.Finding) bool { return known.Message == finding.Message }) {
		finding.Event = len(e.events)
		e.findings = append(e.findings, finding)
	}
}

// KeepFaults makes the faults so far outlast [Live.EndFaults].
func (l *Live) KeepFaults() { l.lasting = len(l.e.faults.armed) }

// EndFaults ends the faults since [Live.KeepFaults]. Each that never fired is a finding.
func (l *Live) EndFaults() {
	e := l.e
	lasting, ended := e.faults.armed[:l.lasting], e.faults.armed[l.lasting:]
	if len(ended) == 0 {
		return
	}
	e.faults.armed = ended
	e.reportIdleFaults()
	e.faults.armed = slices.Clip(lasting)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range ended {
		if f.kind == "lag" {
			delete(e.controller(f.controller).heldUntil, f.resource)
		}
	}
	isEnded := func(f *fault) bool { return slices.Contains(ended, f) }
	e.outages, e.listOrders.faults = slices.DeleteFunc(e.outages, isEnded), slices.DeleteFunc(e.listOrders.faults, isEnded)
}

// closingTime is how long a cluster that is closed waits for its controllers, whose first lists it still answers.
const closingTime = time.Second

// Close cuts every client off, and takes the cluster out of the session.
func (l *Live) Close() {
	e, s := l.e, l.session
	if l.closed.Load() {
		return
	}
	e.closing, e.faults.off = true, true
	e.stats.VirtualTime = e.now()
	if s.stuck == 0 {
		e.willWake(cause{})
		for _, c := range e.controllers {
			c.process.cancel()
		}
		e.rest() // Informers end before their watches do, and so do not complain.
		for _, c := range e.controllers {
			c.process.kill()
		}
		l.test.kill()
		e.runUntil(e.now()+closingTime, func() bool {
			return !slices.ContainsFunc(e.controllers, func(c *controller) bool { return !c.process.returned.Load() })
		})
	}
	l.closed.Store(true)
	s.engines = slices.DeleteFunc(slices.Clone(s.engines), func(open *engine) bool { return open == e })
}

// liveWebhooks implements [apiserver.Webhooks] for managers that come and go.
type liveWebhooks struct {
	*engine
	find func(apiserver.WebhookAddress, func() apiserver.Handler) []apiserver.Handler
}

func (w liveWebhooks) Find(address apiserver.WebhookAddress) []apiserver.Handler {
	post := func(review []byte, timeout time.Duration) ([]byte, error) {
		err := fmt.Errorf("dial tcp %s: connect: connection refused", address.Service)
		for _, c := range slices.Backward(w.controllers) {
			switch handler, serves := c.process.webhookAt(address.Path); {
			case handler != nil:
				return webhooks{w.engine}.post(c.process, handler, address.Path, review, timeout)
			case serves:
				err = errors.New("the server could not find the requested resource")
			}
		}
		return nil, err
	}
	return w.find(address, func() apiserver.Handler { return apiserver.Handler{Manager: address.Service, Post: post} })
}

// webhookAt returns a running manager's handler for a path, and whether it has any at all.
func (p *Process) webhookAt(path string) (handler http.Handler, serves bool) {
	defer p.lock()()
	if !p.running() || p.settingUp.Load() {
		return nil, false
	}
	return p.handlers[path], len(p.handlers) > 0
}
