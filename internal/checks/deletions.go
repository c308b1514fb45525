package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/match"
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
	waivers match.Waivers
	// keepers holds, for each finalizer that a hosted controller adds or removes, the first event that did so.
	keepers map[string]*replay.Event
	// going holds the event at which each terminating object began to go.
	going map[replay.Ref]*replay.Event
	// stopped holds the nodes whose kubelets are stopped for good.
	stopped map[string]bool
}

func deletionsFinish(rules rules) invariants.Observer {
	return (&deletions{rules.waivers, map[string]*replay.Event{}, map[replay.Ref]*replay.Event{}, map[string]bool{}}).observe
}

func (d *deletions) observe(run *invariants.Run, event *replay.Event) {
	for _, change := range event.Changes {
		if event.Hosted() {
			d.noteFinalizers(event, change)
		}
		switch {
		case change.Deleted:
			delete(d.going, change.Ref)
		case terminating(change.Object) && d.going[change.Ref] == nil:
			d.going[change.Ref] = event
			run.Judged()
		}
	}
	if event.Type == replay.Faulted && event.Fault.Node != "" && event.Fault.For == 0 {
		d.stopped[event.Fault.Node] = true
	}
	if len(d.going) > 0 && finallySettled(event) {
		d.judge(run, event)
	}
}

func (d *deletions) noteFinalizers(event *replay.Event, change replay.Change) {
	var before, after []string
	if change.Before != nil {
		before = change.Before.Meta().GetFinalizers()
	}
	if !change.Deleted {
		after = change.Object.Meta().GetFinalizers()
	}
	for _, finalizer := range slices.Concat(before, after) {
		if slices.Contains(before, finalizer) != slices.Contains(after, finalizer) && d.keepers[finalizer] == nil && !slices.Contains(clusterFinalizers, finalizer) {
			d.keepers[finalizer] = event
		}
	}
}

func (d *deletions) judge(run *invariants.Run, settled *replay.Event) {
	var held, exempt []replay.Ref
	for _, ref := range slices.SortedFunc(maps.Keys(d.going), compareRefs) {
		object := run.State().Get(ref)
		finalizers := object.Meta().GetFinalizers()
		ours := slices.ContainsFunc(finalizers, func(finalizer string) bool {
			return d.keepers[finalizer] != nil && !d.waivers.Covers(d.keepers[finalizer].Actor, ref, "metadata.finalizers")
		})
		if ours && !slices.Contains(finalizers, claimInUse) && !d.stopped[nodeOf(ref, object)] {
			held = append(held, ref)
		} else {
			exempt = append(exempt, ref)
		}
	}
	if len(held) == 0 {
		return
	}
	waiting := d.waitingFor(run, exempt)
	// The latest deletion is blamed: the earlier ones may only be waiting for it.
	slices.SortStableFunc(held, func(a, b replay.Ref) int { return d.going[b].Seq - d.going[a].Seq })
	for _, ref := range held {
		object := run.State().Get(ref)
		for _, finalizer := range object.Meta().GetFinalizers() {
			keeper := d.keepers[finalizer]
			if keeper == nil || waiting[object.Meta().GetUID()] || d.waivers.Covers(keeper.Actor, ref, "metadata.finalizers") {
				continue
			}
			run.Fail(replay.Finding{
				Message:  fmt.Sprintf("%s is still held by the finalizer %q of %s, %v after it was deleted.", ref, finalizer, keeper.Actor, settled.At-d.going[ref].At),
				Evidence: append(lastReconcile(run, keeper.Actor, ref), keeper.Seq, d.going[ref].Seq, settled.Seq),
				Cause:    keeper.Actor + " " + ref.Resource + " " + finalizer,
				Waiver:   waiverText(DeletionsFinish, keeper.Actor, stableRef(ref, object), ""),
			})
			return
		}
	}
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
