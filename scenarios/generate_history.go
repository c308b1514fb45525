package scenarios

import (
	"slices"
	"time"

	"pgregory.net/rapid"
)

// Histories generates about ten steps and at most 32, each from one of the given generators, with pauses among them.
func Histories(steps ...*rapid.Generator[Step]) *rapid.Generator[[]Step] {
	pauses := rapid.OneOf(rapid.Map(durations(), func(d Duration) Step { return Step{Wait: &d} }), rapid.Just(Step{Settle: true}))
	// rapid keeps each slice short, and a fault needs steps after it to have anything to hit.
	runs := rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(append(slices.Clone(steps), pauses)...), 1, 4), 0, 8)
	return rapid.Map(runs, func(runs [][]Step) []Step { return slices.Concat(runs...) })
}

// durations range from less than a reconcile to more than most requeues.
func durations() *rapid.Generator[Duration] {
	return rapid.Map(rapid.SampledFrom([]time.Duration{
		2 * time.Second, 2 * time.Millisecond, 100 * time.Millisecond, 10 * time.Second, 45 * time.Second, 6 * time.Minute,
	}), func(d time.Duration) Duration { return Duration(d) })
}

// Changes generates what people do to the cluster: they cordon, delete, add and move nodes,
// scale workloads, delete pods and, if it has claims, add and delete storage. In a generated
// scenario, a step whose object is gone does nothing.
func (c Cluster) Changes() *rapid.Generator[Step] {
	nodes := rapid.SampledFrom(c.Nodes)
	deletes := func(kind string, names *rapid.Generator[string]) *rapid.Generator[Step] {
		return rapid.Map(names, func(name string) Step { return Step{Delete: &Delete{Object: kind + name}} })
	}
	var changes []*rapid.Generator[Step]
	if c.options.Claims {
		applies := rapid.Map(c.storage(), func(object Manifest) Step { return Step{Apply: []Manifest{object}} })
		changes = append(changes, applies, applies, deletes("", rapid.Map(c.storage(), Manifest.String)))
	}
	changes = append(changes,
		rapid.Custom(func(t *rapid.T) Step {
			return mergeStep("node/"+nodes.Draw(t, "node"), Fields{"spec": Fields{"unschedulable": rapid.Bool().Draw(t, "cordon")}})
		}),
		rapid.Custom(func(t *rapid.T) Step {
			return Step{Apply: []Manifest{nodeManifest(nodes.Draw(t, "node"), rapid.SampledFrom(c.Zones).Draw(t, "zone"))}}
		}),
	)
	if len(c.replicaSets) > 0 {
		changes = append(changes, rapid.Custom(func(t *rapid.T) Step {
			name := rapid.SampledFrom(c.replicaSets).Draw(t, "workload")
			return mergeStep("replicaset/"+name, Fields{"spec": Fields{"replicas": rapid.Int64Range(0, 5).Draw(t, "replicas")}})
		}))
	}
	if len(c.pods) > 0 {
		changes = append(changes, deletes("pod/", rapid.SampledFrom(c.pods)))
	}
	return rapid.OneOf(append(changes, deletes("node/", nodes))...)
}

// NodeLabels generates steps that set one of the labels to "true" on a node, or remove it.
func (c Cluster) NodeLabels(labels ...string) *rapid.Generator[Step] {
	return rapid.Custom(func(t *rapid.T) Step {
		label := Fields{rapid.SampledFrom(labels).Draw(t, "label"): rapid.SampledFrom([]any{"true", nil}).Draw(t, "value")}
		return mergeStep("node/"+rapid.SampledFrom(c.Nodes).Draw(t, "node"), Fields{"metadata": Fields{"labels": label}})
	})
}

// StoppedKubelets generates steps that stop a node's kubelet for a while.
func (c Cluster) StoppedKubelets() *rapid.Generator[Step] {
	return rapid.Custom(func(t *rapid.T) Step {
		return Step{StopKubelet: &StopKubelet{Node: rapid.SampledFrom(c.Nodes).Draw(t, "node"), For: durations().Draw(t, "for")}}
	})
}

func mergeStep(object string, merge Fields) Step {
	return Step{Patch: &Patch{Object: object, Merge: merge}}
}

// Faults generates fault steps for a controller: refused calls, lost replies, delays, crashes,
// lagging caches and expired watches. All of them end. With no calls given, any call may be hit.
func Faults(controller string, calls ...Call) *rapid.Generator[Step] {
	if len(calls) == 0 {
		calls = []Call{{}, {Verb: "create"}, {Verb: "patch"}, {Verb: "update"}, {Verb: "get"}, {Verb: "list"}, {Verb: "delete"}}
	}
	targets := rapid.Custom(func(t *rapid.T) Call {
		call := rapid.SampledFrom(calls).Draw(t, "call")
		call.Controller, call.Nth = controller, rapid.SampledFrom([]int{call.Nth, 2, 3, 5}).Draw(t, "nth")
		return call
	})
	times := rapid.IntRange(1, 6)
	return rapid.Custom(func(t *rapid.T) Step {
		switch rapid.SampledFrom([]string{"fail", "crash", "loseReply", "lag", "delay", "crashAfter", "expireWatch"}).Draw(t, "fault") {
		case "crash":
			return Step{Crash: &Crash{Controller: controller}}
		case "crashAfter":
			return Step{Crash: &Crash{Controller: controller, After: new(targets.Draw(t, "after")), DownFor: durations().Draw(t, "downFor")}}
		case "lag":
			return Step{Lag: &Lag{Controller: controller, For: durations().Draw(t, "for")}}
		case "delay":
			return Step{Delay: &Delay{Call: targets.Draw(t, "call"), For: durations().Draw(t, "for")}}
		case "expireWatch":
			return Step{ExpireWatch: &ExpireWatch{Controller: controller}}
		case "loseReply":
			// A read stores nothing, so losing its reply is refusing it.
			call := targets.Draw(t, "call")
			if slices.Contains([]string{"get", "list", "watch"}, call.Verb) {
				return Step{Fail: &Fail{Call: call, Code: 504}}
			}
			return Step{LoseReply: &LoseReply{Call: call, Times: times.Draw(t, "times")}}
		}
		return Step{Fail: &Fail{Call: targets.Draw(t, "call"), Code: rapid.SampledFrom([]int{500, 503, 429, 409, 403}).Draw(t, "code"), Times: times.Draw(t, "times")}}
	})
}
