package checks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// lifetime is one object from its creation on. Something in an outside service has no versions.
type lifetime struct {
	ref           replay.Ref
	first, last   *replay.Object
	born, removed *replay.Event
	evicted       bool
	// deletedBy is the first delete that a controller under test sent for it.
	deletedBy *replay.Event
	// writes are the changes that controllers under test made to it.
	writes []write
	group  *group
}

type write struct {
	event  *replay.Event
	change *replay.Change
}

// group is the lifetimes that count as one object: those of one name, or of one owner and prefix.
type group struct {
	id              string
	ref             replay.Ref
	generated       bool
	stored, deleted []*lifetime
	writes          []write
}

// inventory is what one run did to each object, up to its final settling.
type inventory struct {
	events    reads.Events
	reads     *reads.Index
	end       int
	lifetimes []*lifetime
	// steps are the scenario's writes.
	steps  []write
	byUID  map[string]*lifetime
	groups map[string]*group
	mask   masker
	// collections holds what was created over HTTP, which is in no group.
	collections collections
	// results holds how each object's last reconcile ended, once that has been asked.
	results map[string]*replay.Result
}

func takeInventory(events reads.Events, end int) *inventory {
	c := &inventory{events: events, reads: reads.NewIndex(events), end: end, byUID: map[string]*lifetime{}, groups: map[string]*group{}}
	c.collections = collections{}
	derived := derivedObjects{}
	for seq := 1; seq <= end; seq++ {
		event := events(seq)
		for i := range event.Changes {
			if change := &event.Changes[i]; !kinds.Incidental(change.Ref.Resource) && !derived.has(event, change) {
				c.record(event, change)
			}
		}
		if created, deleted := outsideEffect(event.Call); created || deleted {
			c.recordOutside(event, created)
		}
		c.collections.observe(event)
	}
	return c
}

func (c *inventory) record(event *replay.Event, change *replay.Change) {
	one := c.byUID[uidOf(change.Object)]
	if one == nil || one.removed != nil {
		one = &lifetime{ref: change.Ref, first: change.Object, born: event}
		c.byUID[uidOf(change.Object)] = one
		c.lifetimes = append(c.lifetimes, one)
	}
	one.last = change.Object
	if change.Deleted {
		one.removed = event
	}
	if event.Type == replay.Stepped && !touches(change) {
		c.steps = append(c.steps, write{event, change})
	}
	if event.Hosted() {
		one.writes = append(one.writes, write{event, change})
		one.evicted = one.evicted || event.Call.Subresource == "eviction" && sameObject(event.Call.Ref, change.Ref)
		if one.deletedBy == nil && strings.HasPrefix(event.Call.Verb, "delete") {
			one.deletedBy = event
		}
	}
}

// recordOutside takes a repeated create or delete of one name for the same one. A delete by
// an ID that no create named is matched with the oldest thing of its kind.
func (c *inventory) recordOutside(event *replay.Event, created bool) {
	ref := outsideRef(event.Call)
	one := c.byUID[objectKey(ref)]
	switch {
	case created && (one == nil || one.removed != nil):
		one = &lifetime{ref: ref, born: event}
		c.byUID[objectKey(ref)] = one
		c.lifetimes = append(c.lifetimes, one)
	case created:
	case one == nil:
		if i := slices.IndexFunc(c.lifetimes, func(l *lifetime) bool { return l.ref.Resource == ref.Resource && l.removed == nil }); i >= 0 {
			c.lifetimes[i].removed = event
			c.byUID[objectKey(ref)] = c.lifetimes[i]
		}
	case one.removed == nil:
		one.removed = event
	}
}

// sort puts each lifetime in its group. stable says which names are the same in every fault-free run.
func (c *inventory) sort(stable func(key string) bool) {
	c.mask = newMasker()
	for _, one := range c.lifetimes {
		group := c.groupOf(one, stable, 0)
		group.writes = append(group.writes, one.writes...)
		c.mask.learn(one)
		switch {
		case one.removed == nil && !retired(one):
			group.stored = append(group.stored, one)
		case !replaceable(one):
			group.deleted = append(group.deleted, one)
		}
	}
}

// maxOwnerDepth ends a cycle of owners.
const maxOwnerDepth = 16

func (c *inventory) groupOf(one *lifetime, stable func(string) bool, depth int) *group {
	if one.group != nil {
		return one.group
	}
	found := group{id: objectKey(one.ref), ref: one.ref}
	owner, prefix := ownerOf(one), ""
	if one.first != nil {
		prefix = one.first.Meta().GetGenerateName()
	}
	if replica := isReplica(one); replica || prefix != "" || !stable(found.id) {
		ownerID := ""
		if owner != nil {
			ownerID = owner.Kind + "/" + owner.Name
			if replica {
				prefix = owner.Name + "-"
			}
			if parent := c.byUID[string(owner.UID)]; parent != nil && depth < maxOwnerDepth {
				above := c.groupOf(parent, stable, depth+1)
				if ownerID = above.id; above.generated {
					prefix = strings.TrimSuffix(above.ref.Name, "*")
				}
			}
		}
		found.generated, found.ref.Name = true, prefix+"*"
		if namespace := found.ref.Namespace; namespace != "" && !stable("namespaces//"+namespace) {
			found.ref.Namespace = "*"
		}
		found.id = objectKey(found.ref) + " of " + ownerID
	}
	if c.groups[found.id] == nil {
		c.groups[found.id] = &found
	}
	one.group = c.groups[found.id]
	return one.group
}

func ownerOf(one *lifetime) *metav1.OwnerReference {
	if one.first == nil {
		return nil
	}
	meta := one.first.Meta()
	if owners := meta.GetOwnerReferences(); len(owners) > 0 {
		return cmp.Or(metav1.GetControllerOfNoCopy(meta), &owners[0])
	}
	return nil
}

// isReplica reports whether one of Kubernetes' own controllers makes such objects, all alike.
func isReplica(one *lifetime) bool {
	owner := ownerOf(one)
	return owner != nil && (one.ref.Resource == "pods" && slices.Contains([]string{"ReplicaSet", "DaemonSet", "Job"}, owner.Kind) ||
		one.ref.Resource == "replicasets.apps" && owner.Kind == "Deployment")
}

// retired reports whether an object is a ReplicaSet that its Deployment keeps only as history.
func retired(one *lifetime) bool {
	if one.ref.Resource != "replicasets.apps" || !isReplica(one) {
		return false
	}
	spec, _ := one.last.Fields()["spec"].(map[string]any)
	return spec["replicas"] == int64(0)
}

// replaceable reports whether the going of an object says nothing about the controllers under test:
// a pod that its own controller removed, or an evicted one, whose replacement may land on the same node.
func replaceable(one *lifetime) bool {
	return one.evicted && ownerOf(one) != nil || one.ref.Resource == "pods" && isReplica(one) && one.deletedBy == nil
}

// fields takes apart the stored objects of a group.
func (c *inventory) fields(g *group) leaves {
	all := leaves{}
	for _, one := range g.stored {
		if one.ref.Resource == definitionsResource {
			continue
		}
		for path, values := range leavesOf(one.ref, one.last) {
			if path = c.mask.text(path); unsteady(path) {
				continue
			}
			for _, value := range values {
				all[path] = append(all[path], c.mask.value(one.ref, path, value))
			}
		}
		if path, state := observedGeneration(one.last); path != "" {
			all[path] = append(all[path], state)
		}
	}
	for _, values := range all {
		slices.Sort(values)
	}
	return all
}

// written lists the fields of a group that controllers under test changed. What only stand-ins
// write follows from these, so comparing it would add nothing but noise.
func (c *inventory) written(g *group) []string {
	paths := map[string]bool{}
	for _, w := range g.writes {
		var before map[string]any
		if w.change.Before != nil {
			before = w.change.Before.Fields()
		}
		for _, field := range objdiff.Fields(before, w.change.Object.Fields()) {
			paths[c.mask.text(objdiff.WithoutIndexes(field.Path))] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// placement is a digest of which pods are on which nodes.
func (c *inventory) placement() string {
	var placed []string
	for _, one := range c.lifetimes {
		if one.ref.Resource == "pods" && one.removed == nil {
			spec, _ := one.last.Fields()["spec"].(map[string]any)
			node, _ := spec["nodeName"].(string)
			placed = append(placed, one.group.id+" on "+node)
		}
	}
	slices.Sort(placed)
	return words.Digest(strings.Join(placed, "\n"))
}
