package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// Cordon holds the parameters of [CordonAlwaysPatched]. The zero value suits most drains.
type Cordon struct {
	// Controller and Reconciler narrow whose evictions count.
	Controller string `json:"controller,omitempty"`
	Reconciler string `json:"reconciler,omitempty"`
	// Taints are the keys of taints that count as a cordon too.
	Taints []string `json:"taints,omitempty"`
	// Deletes counts deleting a pod as evicting it.
	Deletes bool `json:"deletes,omitempty"`
	// MayUncordon lets a pass store the cordon, drain, and then lift the cordon itself.
	MayUncordon bool `json:"mayUncordon,omitempty"`
	// UnlessError is a regular expression. A pass that returns a matching error is excused.
	UnlessError string `json:"unlessError,omitempty"`
}

// Validate reports a mistake in the parameters.
func (p Cordon) Validate() error {
	_, err := pattern("unlessError", p.UnlessError)
	return err
}

// CordonAlwaysPatched promises that when a reconcile that attempted an eviction returns, the
// pod's Node is stored as unschedulable. A reconcile is excused if it crashed, if a call other
// than those that remove pods failed through no fault of its own, or if someone else
// uncordoned the Node. A process that never returns is judged once the cluster has settled.
func CordonAlwaysPatched(p Cordon) Invariant {
	excuse, err := pattern("unlessError", p.UnlessError)
	return ready("cordon-always-patched", err, func() Observer {
		return (&cordons{
			Cordon: p, excuse: excuse,
			passes: map[actorPass]*drainPass{}, lifted: map[string]*replay.Event{},
		}).observe
	})
}

type cordons struct {
	Cordon
	excuse func(message string) bool
	passes map[actorPass]*drainPass
	// lifted holds the event that last uncordoned each node.
	lifted map[string]*replay.Event
}

type drainPass struct {
	drains map[string]*drain
	failed failures
}

type drain struct {
	node *replay.Object
	// shown is the eviction that best explains a failure: a refused one, or else the first.
	shown, last *replay.Event
	// sawCordon is set if the controller had reason to think that the node was cordoned.
	sawCordon bool
}

func (c *cordons) cordoned(object *replay.Object) bool {
	node := typed[corev1.Node](object)
	return node != nil && (node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && slices.Contains(c.Taints, taint.Key)
	}))
}

func (c *cordons) observe(run *Run, event *replay.Event) {
	for _, change := range event.Changes {
		if change.Ref.Resource == nodes && c.cordoned(change.Before) && !c.cordoned(change.Object) {
			c.lifted[change.Ref.Name] = event
		}
	}
	key := actorPass{event.Actor, event.Pass}
	switch {
	case atRest(event):
		for _, open := range slices.SortedFunc(maps.Keys(c.passes), func(a, b actorPass) int { return cmp.Or(a.pass-b.pass, cmp.Compare(a.actor, b.actor)) }) {
			if !keyed(run, open.pass) {
				c.judge(run, open, event)
			}
		}
	case event.Type == replay.Started:
		delete(c.passes, actorPass{actor: event.Actor})
	case !from(event, c.Controller, c.Reconciler):
	case event.Type == replay.Called && !kinds.Incidental(event.Call.Ref.Resource):
		c.noteCall(run, key, event)
	case event.Type == replay.Ended:
		excused := event.Result.Label == crashed || len(event.Result.Errors) > 0 && c.excuse(event.Result.Errors[0].Message)
		if !excused {
			c.judge(run, key, event)
		}
		delete(c.passes, key)
	}
}

func (c *cordons) noteCall(run *Run, key actorPass, event *replay.Event) {
	call, pass := event.Call, c.passes[key]
	deletesPod := call.Service == "" && call.Ref.Resource == pods && call.Verb == "delete" && !call.DryRun
	removes := isEviction(event) || deletesPod
	if pass == nil {
		if !removes && !call.Failed() {
			return
		}
		pass = &drainPass{drains: map[string]*drain{}}
		c.passes[key] = pass
	}
	if !removes {
		if !call.Failed() || isTransient(call) {
			pass.failed.note(event)
		}
		return
	}
	read, _ := run.reads().MayRestOn(event, call.Ref)
	read = slices.DeleteFunc(append(read, storedBefore(run, event)), func(pod *replay.Object) bool {
		return pod == nil || typed[corev1.Pod](pod).Spec.NodeName == ""
	})
	if len(read) == 0 || deletesPod && !c.Deletes {
		return
	}
	ref := replay.Ref{Resource: nodes, Name: typed[corev1.Pod](read[0]).Spec.NodeName}
	d := pass.drains[ref.Name]
	if d == nil {
		versions, _ := run.reads().MayRestOn(event, ref)
		d = &drain{node: run.State().Get(ref), shown: event, sawCordon: slices.ContainsFunc(versions, c.cordoned)}
		pass.drains[ref.Name] = d
		run.Judged()
	}
	if d.last = event; call.Code == http.StatusTooManyRequests && !d.shown.Call.Failed() {
		d.shown = event
	}
}

func (c *cordons) judge(run *Run, key actorPass, end *replay.Event) {
	pass := c.passes[key]
	if pass == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(pass.drains)) {
		d, lifted := pass.drains[name], c.lifted[name]
		node := run.State().Get(replay.Ref{Resource: nodes, Name: name})
		if node == nil || d.node == nil || node.Meta().GetUID() != d.node.Meta().GetUID() {
			continue
		}
		switch {
		case c.cordoned(node) || len(pass.failed) > 0:
		case lifted != nil && lifted.Actor != key.actor && (lifted.Seq > key.pass || d.sawCordon):
		case lifted != nil && lifted.Seq > d.last.Seq && (c.MayUncordon || end.Type == replay.Settled):
		default:
			what := "a reconcile that"
			if !keyed(run, key.pass) {
				what = key.actor
			}
			finding := replay.Finding{
				Message:  fmt.Sprintf("node/%s is still schedulable after %s evicted from it.", name, what),
				Evidence: []int{key.pass, d.shown.Seq, end.Seq},
				Cause:    key.actor,
			}
			if lifted != nil && lifted.Seq > key.pass {
				finding.Evidence = append(finding.Evidence, lifted.Seq)
			}
			run.Fail(finding)
		}
	}
}
