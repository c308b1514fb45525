package apiserver

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// An apply costs twenty times what an update does, and a controller repeats the same few in every reconcile of
// every run. So the merge is made without the parts that it only carries over, and is remembered.

type mergeKey struct {
	kind                       *kinds.Kind
	subresource, manager, body string
	force                      bool
	live                       [sha256.Size]byte
}

var merges = crd.NewCache[mergeKey, kinds.Object]()

// maxManagers is how many a field manager keeps before it joins the oldest, for which it reads their times.
const maxManagers = 10

// arePlain reports whether a field manager needs neither the owners' times nor a conversion, which may call a webhook.
func arePlain(owners []metav1.ManagedFieldsEntry, kind *kinds.Kind) bool {
	version := kind.GVK.GroupVersion().String()
	return len(owners) < maxManagers &&
		!slices.ContainsFunc(owners, func(e metav1.ManagedFieldsEntry) bool { return e.APIVersion != version })
}

// rememberedMerge gives what [call.merge] does, with the server's time on the entry that it has dated.
func (c *call) rememberedMerge(live kinds.Object, applied *unstructured.Unstructured) (kinds.Object, error) {
	owners := live.GetManagedFields()
	if !arePlain(owners, c.kind) {
		return c.merge(live, applied)
	}
	bare := shallowCopy(live)
	c.carryOver(bare, emptyObject(c.kind), applied)
	bare.SetManagedFields(numbered(owners))
	digest, err := c.digestOf(bare)
	if err != nil {
		return nil, err
	}
	key := mergeKey{c.kind, c.req.Subresource, c.req.FieldManager, string(c.req.Patch), ptr.Deref(c.req.Force, false), digest}
	merged, err := merges.Get(key, func() (kinds.Object, error) { return c.merge(bare, applied) })
	if err != nil {
		return c.merge(live, applied) // A conflict's message has the times.
	}
	result := shallowCopy(merged)
	if live.GetResourceVersion() != "" { // A new object keeps the status that defaults have given it.
		c.carryOver(result, live, applied)
	}
	result.SetManagedFields(dated(merged.GetManagedFields(), owners, c.now()))
	return deepCopy(result), nil
}

type updateKey struct {
	kind *kinds.Kind
	// definition has the schema, which may be newer than the kind of a recorded write.
	definition           *crd.Definition
	subresource, manager string
	live, sent           [sha256.Size]byte
}

var updates = crd.NewCache[updateKey, []metav1.ManagedFieldsEntry]()

// rememberedUpdate gives what [call.ownersAfter] does. It remembers the writes to a status, which follow every apply.
func (c *call) rememberedUpdate(w write, live kinds.Object) ([]metav1.ManagedFieldsEntry, error) {
	owners := live.GetManagedFields()
	if w.subresource != "status" || !arePlain(owners, w.kind) {
		return c.ownersAfter(w, live)
	}
	// Nobody owns these fields, and a subresource's own managedFields are not looked at.
	bare := func(obj kinds.Object) kinds.Object {
		obj = shallowCopy(obj)
		obj.SetUID("any") // With none, the field manager would take it for a create.
		obj.SetResourceVersion("")
		obj.SetGeneration(0)
		obj.SetCreationTimestamp(metav1.Time{})
		obj.SetManagedFields(nil)
		return obj
	}
	bareLive, bareWrite := bare(live), w
	bareLive.SetManagedFields(numbered(owners))
	bareWrite.sent = bare(w.sent)
	before, errBefore := c.digestOf(bareLive)
	after, errAfter := json.Marshal(bareWrite.sent) // Protobuf would not tell an empty list from none.
	if errBefore != nil || errAfter != nil || len(owners) == 0 {
		return c.ownersAfter(w, live)
	}
	entries, err := updates.Get(updateKey{w.kind, c.table.definition, w.subresource, w.manager, before, sha256.Sum256(after)},
		func() ([]metav1.ManagedFieldsEntry, error) { return c.ownersAfter(bareWrite, bareLive) })
	return dated(entries, owners, w.time), err
}

// carryOver gives to the parts of from that the applied body cannot change, since it does not mention them.
func (c *call) carryOver(to, from kinds.Object, applied *unstructured.Unstructured) {
	mentions := func(path ...string) bool {
		_, found, err := unstructured.NestedFieldNoCopy(applied.Object, path...)
		return found || err != nil
	}
	if !mentions("metadata", "uid") {
		to.SetUID(from.GetUID())
	}
	if !mentions("metadata", "resourceVersion") {
		to.SetResourceVersion(from.GetResourceVersion())
	}
	if !mentions("metadata", "generation") {
		to.SetGeneration(from.GetGeneration())
	}
	if !mentions("metadata", "creationTimestamp") {
		to.SetCreationTimestamp(from.GetCreationTimestamp())
	}
	if mentions("status") || c.req.Subresource != "" || !slices.Contains(c.kind.Subresources, "status") {
		return
	}
	if c.kind.Custom {
		parts{"status": nil}.copy(to, from)
	} else {
		reflect.ValueOf(to).Elem().FieldByName("Status").Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
}

// numbered returns entries whose times, in seconds, count them from 1.
func numbered(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Time = new(metav1.Unix(int64(i+1), 0))
	}
	return entries
}

// dated undoes [numbered].
func dated(entries, originals []metav1.ManagedFieldsEntry, now metav1.Time) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		switch {
		case e.Time == nil:
		case e.Time.Unix() <= int64(len(originals)):
			entries[i].Time = originals[e.Time.Unix()-1].Time
		default:
			entries[i].Time = &now
		}
	}
	return entries
}

func (c *call) digestOf(obj kinds.Object) (_ [sha256.Size]byte, err error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		c.newBytes, err = json.Marshal(custom.Object)
	} else {
		c.newBytes, err = marshal(c.newBytes, obj)
	}
	return sha256.Sum256(c.newBytes), err
}
