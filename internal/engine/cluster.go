package engine

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Cluster is the simulated cluster as a [Player] uses it.
type Cluster struct{ e *engine }

func (e *engine) runStep(number int, step scenarios.Step) {
	if e.stopped || e.closing {
		return
	}
	e.faults.allowance = holdsPerStep
	if err := e.player.Play(number, step); err != nil {
		e.invalid(at(step.At, fmt.Errorf("step %d, %s: %w", number, step, err)))
	}
}

// Kinds returns the kinds that are served.
func (c Cluster) Kinds() *kinds.Set { return c.e.server.Kinds() }

// KnownKinds also has those that the scenario will define.
func (c Cluster) KnownKinds() *kinds.Set { return c.e.kindNames() }

// Decode reads a manifest as the server would.
func (c Cluster) Decode(manifest scenarios.Fields) (*kinds.Kind, kinds.Object, error) {
	return c.e.server.Decode(manifest)
}

// Get returns a stored object, or nil.
func (c Cluster) Get(resource, namespace, name string) kinds.Object {
	return c.e.server.Get(resource, namespace, name)
}

// List returns stored objects.
func (c Cluster) List(resource, namespace string) []kinds.Object {
	return c.e.server.List(resource, namespace)
}

// Do serves a request that is no part of the history.
func (c Cluster) Do(req *apiserver.Request) *apiserver.Response { return c.e.server.Do(req) }

// Write serves a request, and logs it as the step.
func (c Cluster) Write(step replay.Step, req *apiserver.Request) *apiserver.Response {
	c.e.compareIfMissing(req)
	return c.e.request(stepped(step), req)
}

// Note logs a step that writes nothing itself.
func (c Cluster) Note(step replay.Step) { c.e.log(stepped(step)) }

func stepped(step replay.Step) *replay.Event {
	return &replay.Event{Type: replay.Stepped, Actor: replay.ScenarioActor, Step: &step}
}

// Webhooks reports whether any controller serves webhooks, and whether all that do are running.
func (c Cluster) Webhooks() (served, up bool) { return c.e.hasWebhooks(), c.e.webhooksUp() }

// Inject starts a fault.
func (c Cluster) Inject(number int, step scenarios.Step) error {
	return c.e.inject(origin{step: number, text: step.String(), at: step.At}, step)
}

// Wait lets time pass.
func (c Cluster) Wait(d time.Duration) { c.e.wait(d) }

// Settle waits for the cluster to settle.
func (c Cluster) Settle() { c.e.settle(false) }

// SettleUnless does so without a verdict, and only for as long as done reports false.
func (c Cluster) SettleUnless(done func() bool) { c.e.awaitQuiet(done) }

// Await waits for a condition, and reports whether its time ran out while other steps kept this one waiting.
func (c Cluster) Await(within time.Duration, met func() bool) (late bool) {
	return c.e.await(within, met)
}

// Events returns the log so far.
func (c Cluster) Events() []*replay.Event { return c.e.events }

// State returns the cluster after the log's last event.
func (c Cluster) State() *replay.State { return c.e.state }

// Stop ends the run for the reason given, unless it has ended already.
func (c Cluster) Stop(finding replay.Finding) {
	if finding.Outcome == replay.Inconclusive && finding.Evidence == nil {
		finding.Evidence = c.e.latest(3)
	}
	c.e.stop(finding)
}

// Stopped reports whether the run has ended.
func (c Cluster) Stopped() bool { return c.e.stopped }
