package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reconsim/reconsim/replay"
)

// This file follows what controllers create at outside hosts over HTTP. Such a thing may be a message or
// a session, which nobody need remove. So it counts only in a collection that fault-free runs clean up.

// record is one such thing.
type record struct {
	born, removed *replay.Event
	// doubted is set once a DELETE that named no record may have removed it.
	doubted bool
}

func (r *record) number() int { return r.born.Call.Records.Created }

// collections holds records by the host and path that they were posted to, as [replay.Baseline.Emptied] names them.
type collections map[string][]*record

func (all collections) observe(event *replay.Event) {
	call := event.Call
	if call == nil || call.Records == nil {
		return
	}
	if call.Records.Created != 0 {
		key := call.Ref.Name + call.Subresource
		all[key] = append(all[key], &record{born: event})
		return
	}
	for _, records := range all {
		for _, one := range records {
			if one.removed == nil && slices.Contains(call.Records.Deleted, one.number()) {
				one.removed = event
			}
			one.doubted = one.doubted || len(call.Records.Deleted) == 0 && one.born.Call.Ref == call.Ref
		}
	}
}

// emptied leaves out what lasts for only one reconcile, such as a lock: a server lets that expire.
func (all collections) emptied() (keys []string) {
	left := func(one *record) bool { return one.removed == nil }
	lasted := func(one *record) bool { return one.born.Pass != one.removed.Pass }
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if !slices.ContainsFunc(all[key], left) && slices.ContainsFunc(all[key], lasted) {
			keys = append(keys, key)
		}
	}
	return keys
}

// leakedRecords has a difference for each collection that fault-free runs empty, and this one does not.
func (c *inventory) leakedRecords(baseline *replay.Baseline) (differences []difference) {
	for _, key := range baseline.Emptied {
		records := c.collections[key]
		i := slices.IndexFunc(records, func(one *record) bool { return one.removed == nil && !one.doubted })
		if i < 0 {
			continue
		}
		post := records[i].born.Call
		posts := &group{ref: outsideRef(post)}
		for _, one := range records { // The other posts are evidence too, and the deletes are not.
			posts.stored = append(posts.stored, &lifetime{born: one.born})
		}
		differences = append(differences, difference{
			group: posts, rank: wrongObjects, way: isExtra,
			text: fmt.Sprintf("record %d, posted to %s, is still there %s; fault-free runs delete all that they post there",
				records[i].number(), key, c.when()),
		})
	}
	return differences
}
