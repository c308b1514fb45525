package apiserver

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Keeping managedFields costs ten times the rest of a write, and only an apply reads them. So an object
// that has none keeps a record of its writes, and the first apply works them out from that.

const (
	// maxWrites bounds an object's record.
	maxWrites = 64
	// serverManager owns what the server writes for itself, and loadedManager what was there from the start.
	serverManager = "kube-apiserver"
	loadedManager = "before-first-apply"
)

// write is one create, update or patch, as a field manager would have seen it.
type write struct {
	kind                 *kinds.Kind
	subresource, manager string
	time                 metav1.Time
	// live is nil for a create. Both are in the version of kind.
	live, sent kinds.Object
	// encoded stands for sent in the create of a built-in object, at a tenth of the size of a copy.
	encoded []byte
	// mutated is set if a webhook changed what was sent. Nobody owns that change, so no later write may hide it.
	mutated bool
	// earlier, in a record's first write, is the outcome of the writes that were dropped from it.
	earlier []metav1.ManagedFieldsEntry
}

func (c *call) newWrite(live kinds.Object) write {
	return write{kind: c.kind, subresource: c.req.Subresource, manager: c.manager(), time: c.now(), live: live}
}

// trackCreate sets a new object's managedFields, or returns the record that stands for them.
func (c *call) trackCreate(obj kinds.Object) (_ []write, err error) {
	if c.applying() {
		return nil, nil
	}
	w := c.newWrite(nil)
	if c.options.ManagedFields || len(obj.GetManagedFields()) > 0 {
		w.sent = obj
		obj.SetManagedFields(c.updatedFields(w, nil))
		return nil, nil
	}
	// What admission and the kind's rules go on to add belongs to nobody.
	if c.kind.Custom {
		w.sent = deepCopy(obj)
	} else {
		w.encoded, err = marshal(nil, obj)
	}
	return []write{w}, err
}

// trackUpdate sets the proposal's managedFields, or returns the write to record if it is stored.
func (c *call) trackUpdate(p *proposal) *write {
	if c.applying() {
		return nil
	}
	w := c.newWrite(p.old)
	if c.req.Subresource != "" && len(p.writes) > 0 {
		p.obj.SetManagedFields(nil) // A subresource cannot set them.
	}
	before, sent := p.old.GetManagedFields(), p.obj.GetManagedFields()
	if len(before) > 0 || len(sent) > 0 {
		w.sent, p.writes = p.obj, nil
		p.obj.SetManagedFields(c.updatedFields(w, before))
		return nil
	}
	if c.kind != c.table.kind || c.updateMayCallOut() {
		w.sent = deepCopy(p.obj)
	}
	return &w
}

// record adds a stored write, if any, to an object's record. An object with no record stays untracked until an apply.
func record(writes []write, w *write, stored kinds.Object) []write {
	if w == nil || len(writes) == 0 {
		return writes
	}
	if w.sent == nil {
		w.sent = stored
	}
	return append(writes, *w)
}

// makeRoom shortens a full record. It joins runs of writes by one manager, which loses only its claim to
// a field that it changed and changed back. If that is not enough, the older writes are worked out.
func (c *call) makeRoom(writes []write) []write {
	if len(writes) < maxWrites {
		return writes
	}
	short := make([]write, 1, maxWrites)
	short[0] = writes[0]
	for _, w := range writes[1:] {
		if earlier := joinable(short, w); earlier != nil {
			earlier.sent, earlier.time, earlier.mutated = w.sent, w.time, w.mutated
		} else {
			short = append(short, w)
		}
	}
	if excess := len(short) - maxWrites/2; excess > 0 {
		short[excess].earlier = c.replay(short[:excess])
		short = slices.Delete(short, 0, excess)
	}
	return short
}

// joinable returns the write that w continues, or nil. A spec and a status have different owners, so their writes
// may pass each other, as those of a ReplicaSet in a rollout do, as long as neither touches the metadata.
func joinable(writes []write, w write) *write {
	continues := func(earlier *write) bool {
		return earlier.live != nil && earlier.kind == w.kind && earlier.subresource == w.subresource && earlier.manager == w.manager
	}
	last := &writes[len(writes)-1]
	if last.mutated {
		return nil
	}
	if continues(last) {
		return last
	}
	// A custom kind may have more than a spec beside its status.
	if len(writes) < 2 || last.kind != w.kind || w.kind.Custom || last.subresource+w.subresource != "status" {
		return nil
	}
	earlier := &writes[len(writes)-2]
	if earlier.mutated || !continues(earlier) || !sameMetadata(w.live, w.sent) || !sameMetadata(last.live, last.sent) {
		return nil
	}
	return earlier
}

// sameMetadata compares the parts that a manager can own.
func sameMetadata(a, b kinds.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		slices.Equal(a.GetFinalizers(), b.GetFinalizers()) && reflect.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences())
}

// replay works out the managedFields that a record stands for.
func (c *call) replay(writes []write) []metav1.ManagedFieldsEntry {
	entries := writes[0].earlier
	for _, w := range writes {
		if w.live != nil && len(entries) == 0 {
			// A field manager ignores updates of an object that nobody owns any of, and so does a real server.
			break
		}
		if w.sent == nil {
			w.sent = emptyObject(w.kind)
			utilruntime.Must(unmarshal(w.kind, w.encoded, w.sent)) // It is the server's own encoding.
		}
		entries = c.updatedFields(w, entries)
	}
	return entries
}

// overwriteStatus is [call.overwrite] for a write that a real server makes through its own API, and so comes to own.
func (c *call) overwriteStatus(obj kinds.Object) error {
	c.req.Subresource = "status"
	e := c.table.entries[c.key]
	p := &proposal{stored: e.obj, old: e.obj, obj: obj, writes: e.writes}
	pending := c.trackUpdate(p)
	next, err := c.storedForm(obj, p.stored)
	if err == nil && next != p.stored {
		c.commit(Change{Old: p.stored, New: next}, record(c.makeRoom(p.writes), pending, next))
	}
	return err
}

// restamp moves the entry that a field manager has just dated by the process's clock to the server's time.
func restamp(entries []metav1.ManagedFieldsEntry, now metav1.Time, before []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	for i, e := range entries {
		unchanged := func(old metav1.ManagedFieldsEntry) bool { return sameOwner(old, e) && old.Time.Equal(e.Time) }
		if e.Subresource == "scale" {
			entries[i].Time = nil // A real server loses it on the way from the Scale to the object.
		} else if e.Time != nil && !slices.ContainsFunc(before, unchanged) {
			entries[i].Time = &now
		}
	}
	seconds := func(e metav1.ManagedFieldsEntry) int64 {
		if e.Time == nil {
			return 0
		}
		return e.Time.Unix()
	}
	slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a), seconds(b)),
			strings.Compare(a.Manager, b.Manager), strings.Compare(a.APIVersion, b.APIVersion), strings.Compare(a.Subresource, b.Subresource))
	})
	return entries
}

func sameOwner(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.APIVersion == b.APIVersion && a.Subresource == b.Subresource
}

// sameOwnership reports whether two sets of managedFields differ at most in their times.
func sameOwnership(a, b []metav1.ManagedFieldsEntry) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x metav1.ManagedFieldsEntry) bool {
		return !slices.ContainsFunc(b, func(y metav1.ManagedFieldsEntry) bool {
			return sameOwner(x, y) && x.FieldsV1 != nil && y.FieldsV1 != nil && bytes.Equal(x.FieldsV1.GetRawBytes(), y.FieldsV1.GetRawBytes())
		})
	})
}
