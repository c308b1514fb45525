package checks

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
)

// This file follows what controllers create at outside hosts over HTTP. Such a thing may be a message or
// a session, which nobody need remove. So it counts only in a collection that fault-free runs clean up.

// collection is what was posted to one path of a host. A lifetime's name is the path of its record.
type collection struct {
	host    replay.Ref
	path    string
	records []*lifetime
}

// collections are by host and path, as [replay.Baseline.Emptied] names them.
type collections map[string]*collection

func (all collections) observe(event *replay.Event) {
	call := event.Call
	if call == nil || call.Service != "http" || call.Ref.Resource != "host" { // A pod's records go with it.
		return
	}
	if call.Created != "" {
		all.add(event)
	} else if call.Verb == "delete" {
		all.remove(event)
	}
}

func (all collections) add(event *replay.Event) {
	call := event.Call
	key := call.Ref.Name + call.Subresource
	if all[key] == nil {
		all[key] = &collection{host: outsideRef(call), path: path.Clean(call.Subresource)}
	}
	// A server that knows a repeated request gives its first answer again.
	if !slices.ContainsFunc(all[key].left(), func(one *lifetime) bool { return one.ref.Name == call.Created }) {
		all[key].records = append(all[key].records, &lifetime{ref: replay.Ref{Name: call.Created}, born: event})
	}
}

func (all collections) remove(event *replay.Event) {
	call, target := event.Call, path.Clean(event.Call.Subresource)
	done := !call.Failed() || call.Fault == "loseReply"
	absent := call.Fault == "" && (call.Code == http.StatusNotFound || call.Code == http.StatusGone)
	covers := func(one *lifetime) bool { return strings.HasPrefix(one.ref.Name+"/", target+"/") }
	for _, c := range all {
		if c.host != outsideRef(call) {
			continue
		}
		// A delete by a name of the controller's own may have meant any of them.
		byName := path.Dir(target) == c.path && !slices.ContainsFunc(c.records, covers)
		for _, one := range c.left() {
			if done && (byName || covers(one)) || absent && one.ref.Name == target {
				one.removed = event
			}
		}
	}
}

func (c *collection) left() []*lifetime {
	return slices.DeleteFunc(slices.Clone(c.records), func(one *lifetime) bool { return one.removed != nil })
}

// emptied leaves out what lasts for only one reconcile, such as a lock: a server lets that expire.
func (all collections) emptied() (keys []string) {
	lasted := func(one *lifetime) bool { return one.born.Pass != one.removed.Pass }
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if c := all[key]; len(c.left()) == 0 && slices.ContainsFunc(c.records, lasted) {
			keys = append(keys, key)
		}
	}
	return keys
}

// leakedRecords has a difference for each collection that fault-free runs empty, and this one does not.
func (c *inventory) leakedRecords(baseline *replay.Baseline) (differences []difference) {
	for _, key := range baseline.Emptied {
		posted := c.collections[key]
		if posted == nil || len(posted.left()) == 0 {
			continue
		}
		made := &group{ref: posted.host}
		for _, one := range posted.records { // The deletes that did happen are no evidence.
			made.stored = append(made.stored, &lifetime{ref: one.ref, born: one.born})
		}
		differences = append(differences, difference{
			group: made, rank: wrongObjects, way: isExtra,
			text: fmt.Sprintf("%s was created at %s and is still there %s; fault-free runs delete all that they create in %s",
				posted.left()[0].ref.Name, posted.host.Name, c.when(), posted.path),
		})
	}
	return differences
}
