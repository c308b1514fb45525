package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

// Attach keeps a value for [Attached]. It must be called before the program starts any goroutine.
func (p *Process) Attach(value any) { p.attached = value }

// Attached returns what is attached to the calling goroutine's process, or nil.
func Attached() any {
	if pass := bubble.Marked[*Pass](); pass != nil {
		return pass.process.attached
	}
	return nil
}

// CurrentPass returns the pass that the calling goroutine has entered, or nil.
func CurrentPass() *Pass { return bubble.Marked[*Pass]() }

// SettingUp reports whether the process has yet to call [Process.SetUp].
func (p *Process) SettingUp() bool { return p.settingUp.Load() }

// Mounted returns a stored object, or nil, as the kubelet reads it for a volume. It is no call of the process's.
func (p *Process) Mounted(resource, namespace, name string) kinds.Object {
	return p.engine.server.Get(resource, namespace, name)
}

// AtEndOfRun has undo called once every program has been shut down, the latest first.
func (p *Process) AtEndOfRun(undo func()) {
	defer p.lock()()
	p.engine.cleanups = append(p.engine.cleanups, undo)
}

func (e *engine) cleanUp() {
	e.mu.Lock()
	cleanups := e.cleanups
	e.cleanups = nil
	e.mu.Unlock()
	for _, undo := range slices.Backward(cleanups) {
		undo()
	}
}

// Ready says whether the process's readiness checks pass. They do until it says otherwise.
func (p *Process) Ready(ready bool) {
	p.unready.Store(!ready)
	p.engine.bubble.Wake()
}

// readinessPatience bounds the wait for a program that becomes ready only once there is something to do.
const readinessPatience = 2 * time.Minute

// awaitReadiness keeps the first step back as a person would, who waits for the operator's rollout.
func (e *engine) awaitReadiness() {
	unready := func(c *controller) bool { return c.process.unready.Load() && !c.process.dead.Load() }
	if slices.ContainsFunc(e.controllers, unready) {
		e.runUntil(e.now()+readinessPatience, func() bool { return !slices.ContainsFunc(e.controllers, unready) })
	}
}

// guessFor takes a key for the name of a custom resource, if there is one by that name and no doubt which.
// Otherwise the last guess stands, as it should once the resource has gone.
func (q *Queue) guessFor(key string) {
	server, named := q.process.engine.server, ObjectOf(replay.Ref{Resource: "unknown"}, key)
	var found []replay.Ref
	for _, kind := range server.Kinds().All() {
		ref := replay.Ref{Resource: kind.Resource, Kind: kind.GVK.Kind}
		if !kind.Custom || slices.Contains(found, ref) || server.Get(kind.Resource, named.Namespace, named.Name) == nil {
			continue
		}
		if isNamedAfter(q.Reconciler, kind) {
			q.For, q.GuessFor = ref, false
			return
		}
		found = append(found, ref)
	}
	if len(found) == 1 && q.For.Resource == "" {
		q.For = found[0]
	}
}

func isNamedAfter(queue string, kind *kinds.Kind) bool {
	return strings.EqualFold(queue, kind.GVK.Kind) || strings.EqualFold(queue, kind.Plural)
}

// Excused reports whether a fault may be the reason why the process fails now.
func (p *Process) Excused() bool { return p.dead.Load() || p.excused() }
