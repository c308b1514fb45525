package apiserver

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Watcher is the server's side of a watch. The server does not keep it: its owner shows it each change.
// Like the server it is not safe for concurrent use, and it may call a conversion webhook.
type Watcher struct {
	server     *Server
	table      *table
	definition *crd.Definition
	selection  *selection
	initial    []watch.Event
	// seen is the version up to which the watch has had every event.
	seen uint64
	// failure is why the watch has ended with an error event, if it has.
	failure error
}

func (c *call) watch() error {
	s, err := c.selection()
	if err != nil {
		return err
	}
	from, err := parseVersion(s.ResourceVersion)
	if err != nil {
		return err
	}
	w := &Watcher{server: c.Server, table: c.table, definition: c.table.definition, selection: s, seen: from}
	c.out.Watcher = w
	switch listFirst := ptr.Deref(s.SendInitialEvents, false); {
	case listFirst && from > c.version:
		w.initial = []watch.Event{w.fail(c.tooNew(from))}
	case listFirst:
		w.list()
	case from == 0:
		w.seen = c.version
	case from < c.table.floor:
		w.initial = []watch.Event{w.fail(apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", from, c.table.floor)))}
	default:
		now := c.version
		for _, past := range slices.Clone(c.table.since(from)) {
			w.owe(w.Translate(past.Change))
		}
		w.seen = max(w.seen, now)
	}
	if missing, ok := errors.AsType[notModelled](w.failure); ok {
		return missing // As an event it would only make the client try again, in silence.
	}
	return nil
}

func (w *Watcher) owe(event watch.Event, ok bool) {
	if ok {
		w.initial = append(w.initial, event)
	}
}

// list owes the watch an ADDED event for each object that it selects now.
func (w *Watcher) list() {
	w.seen = w.server.version
	for _, e := range detached(w.selection.candidates(w.table)) {
		if w.failure == nil && w.selection.covers(e.key.namespace) {
			w.owe(w.event(Change{New: e.obj}))
		}
	}
	if end, ok := w.Bookmark(); ok {
		end.Object.(kinds.Object).SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		w.owe(end, true)
	}
}

// Initial returns the events owed at the start: existing objects, replayed history, or one error.
func (w *Watcher) Initial() []watch.Event { return w.initial }

// Translate returns the event, if any, that a change means to this watch. Changes must come in order.
func (w *Watcher) Translate(change Change) (watch.Event, bool) {
	if w.failure != nil || change.Kind.Resource != w.table.kind.Resource {
		return watch.Event{}, false
	}
	version := versionOf(change.New)
	if version <= w.seen {
		return watch.Event{}, false
	}
	w.seen = version
	if !w.selection.covers(change.New.GetNamespace()) {
		return watch.Event{}, false
	}
	return w.event(change)
}

func (w *Watcher) event(change Change) (watch.Event, bool) {
	obj, err := w.server.inVersion(w.table, w.selection.kind, change.New)
	if err != nil {
		return w.fail(err), true
	}
	selected := w.selection.matches(obj)
	switch {
	case change.Deleted:
		return watch.Event{Type: watch.Deleted, Object: obj}, selected
	case change.Old == nil:
		return watch.Event{Type: watch.Added, Object: obj}, selected
	case w.selection.selectsAll():
		return watch.Event{Type: watch.Modified, Object: obj}, true
	}
	old, err := w.server.inVersion(w.table, w.selection.kind, change.Old)
	switch {
	case err != nil:
		return w.fail(err), true
	case !w.selection.matches(old):
		return watch.Event{Type: watch.Added, Object: obj}, selected
	case selected:
		return watch.Event{Type: watch.Modified, Object: obj}, true
	}
	// An object that leaves the selection is shown in its last state that matched.
	old = shallowCopy(old)
	old.SetResourceVersion(obj.GetResourceVersion())
	return watch.Event{Type: watch.Deleted, Object: old}, true
}

func (w *Watcher) fail(err error) watch.Event {
	w.failure = err
	var refusal Response
	refusal.refuse(err)
	return watch.Event{Type: watch.Error, Object: &refusal.Err.ErrStatus}
}

// Bookmark returns a bookmark that follows the events translated so far, if the watch allows bookmarks.
func (w *Watcher) Bookmark() (watch.Event, bool) {
	if w.failure != nil || !w.selection.AllowWatchBookmarks {
		return watch.Event{}, false
	}
	mark := emptyObject(w.selection.kind)
	mark.SetResourceVersion(formatVersion(w.seen))
	return watch.Event{Type: watch.Bookmark, Object: mark}, true
}

// Ended reports whether the server closes the watch after the events already due: one of them was
// an error, or the resource's CustomResourceDefinition has changed or gone.
func (w *Watcher) Ended() bool {
	return w.failure != nil || w.table.definition != w.definition || w.server.tables[w.table.kind.Resource] != w.table
}
