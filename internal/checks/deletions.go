package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

const claimInUse = "kubernetes.io/pvc-protection"

// clusterFinalizers are added by the API server during a controller's call, but are Kubernetes' to remove.
var clusterFinalizers = []string{
	metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents,
	claimInUse, "kubernetes.io/pv-protection", "customresourcecleanup.apiextensions.k8s.io",
}

type deletions struct {
	rules
	// keepers holds, for each finalizer that a hosted controller or its webhook adds or removes, the first to do so.
	keepers map[string]*keeper
	// going holds the event at which each terminating object began to go.
	going map[replay.Ref]*replay.Event
	// stopped holds the nodes whose kubelets are stopped for good.
	stopped map[string]bool
	// stuck holds what was held at a settle step. It may rightly be waiting for a later step, so how it is let go decides.
	stuck []stuck
	// written is the scenario as text, once that is needed.
	written string
}

type keeper struct {
	// actor is empty for a webhook of one of several controllers.
	actor string
	seq   int
}

type stuck struct {
	ref       replay.Ref
	finalizer string
	finding   replay.Finding
	// changed and restarted are set once a step has written anything, and once a controller has started again.
	changed, restarted bool
}

func deletionsFinish(rules rules) invariants.Observer {
	d := &deletions{rules: rules, keepers: map[string]*keeper{}, going: map[replay.Ref]*replay.Event{}, stopped: map[string]bool{}}
	return d.observe
}

func (d *deletions) observe(run *invariants.Run, event *replay.Event) {
	for _, change := range event.Changes {
		d.noteFinalizers(run, event, change)
		switch {
		case change.Deleted:
			delete(d.going, change.Ref)
		case terminating(change.Object) && d.going[change.Ref] == nil:
			d.going[change.Ref] = event
			run.Judged()
		}
	}
	d.followStuck(run, event)
	if event.Type == replay.Faulted && event.Fault.Node != "" && event.Fault.For == 0 {
		d.stopped[event.Fault.Node] = true
	}
	if len(d.going) > 0 && event.Type == replay.Settled && (event.Settling.Final || event.Settling.Number > 0) {
		if d.stuck = d.held(run, event); event.Settling.Final && len(d.stuck) > 0 {
			run.Fail(d.stuck[0].finding)
		}
	}
}

// followStuck fails a deletion that was held at a settle step, and that only a step's own hand or a restart has freed.
func (d *deletions) followStuck(run *invariants.Run, event *replay.Event) {
	still := d.stuck[:0]
	for _, s := range d.stuck {
		change := changeTo(event, s.ref)
		switch {
		case change == nil || !change.Deleted && slices.Contains(change.Object.Meta().GetFinalizers(), s.finalizer):
			s.changed = s.changed || event.Type == replay.Stepped && len(event.Changes) > 0
			s.restarted = s.restarted || event.Type == replay.Started
			still = append(still, s)
		case !event.Hosted() || s.restarted && !s.changed:
			s.finding.Evidence = append(s.finding.Evidence, event.Seq)
			s.finding.Details = []string{fmt.Sprintf("only a later step or restart let it go, at #%d", event.Seq)}
			run.Fail(s.finding)
		}
	}
	d.stuck = still
}

func (d *deletions) noteFinalizers(run *invariants.Run, event *replay.Event, change replay.Change) {
	var before, after []string
	if change.Before != nil {
		before = change.Before.Meta().GetFinalizers()
	}
	if !change.Deleted {
		after = change.Object.Meta().GetFinalizers()
	}
	for _, finalizer := range slices.Concat(before, after) {
		switch {
		case slices.Contains(before, finalizer) == slices.Contains(after, finalizer):
		case d.keepers[finalizer] != nil || slices.Contains(clusterFinalizers, finalizer):
		case event.Hosted():
			d.keepers[finalizer] = &keeper{event.Actor, event.Seq}
		case slices.Contains(after, finalizer) && d.fromWebhook(run, event, finalizer):
			d.keepers[finalizer] = &keeper{watcherOf(run.Events(), change.Ref.Resource), event.Seq}
		}
	}
}

// blames reports whether a finalizer is a hosted controller's to remove, and is not waived.
func (d *deletions) blames(ref replay.Ref, finalizer string) bool {
	keeper := d.keepers[finalizer]
	return keeper != nil && !d.waivers.For(finalizer).Covers(keeper.actor, ref, "metadata.finalizers")
}

func (d *deletions) held(run *invariants.Run, settled *replay.Event) (found []stuck) {
	var held, exempt []replay.Ref
	for _, ref := range slices.SortedFunc(maps.Keys(d.going), compareRefs) {
		object := run.State().Get(ref)
		finalizers := object.Meta().GetFinalizers()
		ours := slices.ContainsFunc(finalizers, func(finalizer string) bool { return d.blames(ref, finalizer) })
		if ours && !slices.Contains(finalizers, claimInUse) && !d.stopped[nodeOf(ref, object)] {
			held = append(held, ref)
		} else {
			exempt = append(exempt, ref)
		}
	}
	if len(held) == 0 {
		return nil
	}
	waiting := d.waitingFor(run, exempt)
	// The latest deletion is blamed: the earlier ones may only be waiting for it.
	slices.SortStableFunc(held, func(a, b replay.Ref) int { return d.going[b].Seq - d.going[a].Seq })
	for _, ref := range held {
		object := run.State().Get(ref)
		for _, finalizer := range object.Meta().GetFinalizers() {
			if !d.blames(ref, finalizer) || waiting[object.Meta().GetUID()] {
				continue
			}
			keeper, since := d.keepers[finalizer], d.going[ref]
			whose := cmp.Or(keeper.actor, "a hosted webhook")
			found = append(found, stuck{ref: ref, finalizer: finalizer, finding: replay.Finding{
				Message: fmt.Sprintf("%s is still held by the finalizer %q of %s, %v after it was deleted.",
					ref, finalizer, whose, settled.At-since.At),
				Evidence: append(lastReconcile(run, keeper.actor, ref), keeper.seq, since.Seq, settled.Seq),
				Cause:    whose + " " + ref.Resource + " " + finalizer,
				Waiver:   waiversText(DeletionsFinish, waiverOf(keeper.actor, stableRef(ref, object), "", finalizer)),
			}})
		}
	}
	return found
}

// waitingFor returns the objects that may rightly be waiting for exempt ones to go: their
// owners, their nodes and namespaces, and those in whose reconciles they were deleted.
func (d *deletions) waitingFor(run *invariants.Run, exempt []replay.Ref) map[types.UID]bool {
	if len(exempt) == 0 {
		return nil
	}
	// Owners that are gone still link a dependent to the owners above them.
	owners := map[types.UID][]metav1.OwnerReference{}
	for _, event := range run.Events() {
		for _, change := range event.Changes {
			if meta := change.Object.Meta(); len(meta.GetOwnerReferences()) > 0 {
				owners[meta.GetUID()] = meta.GetOwnerReferences()
			}
		}
	}
	going := map[types.UID]replay.Ref{}
	for ref := range d.going {
		going[run.State().Get(ref).Meta().GetUID()] = ref
	}
	waiting := map[types.UID]bool{}
	var visit func(types.UID)
	visit = func(uid types.UID) {
		if waiting[uid] {
			return
		}
		waiting[uid] = true
		for _, owner := range owners[uid] {
			visit(owner.UID)
		}
		if ref, ok := going[uid]; ok {
			related := []replay.Ref{{Resource: "namespaces", Name: ref.Namespace}, {Resource: "nodes", Name: nodeOf(ref, run.State().Get(ref))}}
			if began := run.Event(d.going[ref].Pass); began != nil {
				related = append(related, began.Reconcile.Object)
			}
			for _, other := range related {
				if object := run.State().Get(other); object != nil {
					visit(object.Meta().GetUID())
				}
			}
		}
	}
	for _, ref := range exempt {
		// An object that waits only for its dependents is no excuse: one of them may be the culprit.
		if meta := run.State().Get(ref).Meta(); !slices.Equal(meta.GetFinalizers(), []string{metav1.FinalizerDeleteDependents}) {
			visit(meta.GetUID())
		}
	}
	return waiting
}

func nodeOf(ref replay.Ref, object *replay.Object) string {
	if ref.Resource != "pods" {
		return ""
	}
	pod, _ := replay.As[corev1.Pod](object)
	return pod.Spec.NodeName
}

// lastReconcile returns the start and end of a controller's last reconcile of an object, if any.
func lastReconcile(run *invariants.Run, actor string, ref replay.Ref) []int {
	key := ref.Name
	if ref.Namespace != "" {
		key = ref.Namespace + "/" + key
	}
	for _, event := range slices.Backward(run.Events()) {
		if event.Type == replay.Ended && event.Actor == actor && event.Reconcile.Key == key {
			return []int{event.Pass, event.Seq}
		}
	}
	return nil
}

func compareRefs(a, b replay.Ref) int {
	return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
