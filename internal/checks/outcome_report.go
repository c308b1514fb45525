package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// A report shows so many further differences, and fewer if they are only in a status. The rest need -v.
const maxDifferencesShown, maxStatusShown = 24, 6

// waived also accepts a waiver for a controller that should have written the object and did not.
func (c *inventory) waived(waivers match.Waivers, d difference) bool {
	if waivers = waivers.For(d.way); len(waivers) == 0 {
		return false
	}
	if len(d.group.writes) > 0 {
		return slices.ContainsFunc(d.group.writes, func(w write) bool {
			return waivers.Covers(w.event.Actor, d.group.ref, d.path) || waivers.Covers(w.event.Actor, w.change.Ref, d.path)
		})
	}
	return c.waivedForAny(waivers, d.group.ref, d.path) || waivers.Covers("", d.group.ref, d.path)
}

// when names the moment of the comparison.
func (c *inventory) when() string {
	if finallySettled(c.events(c.end)) {
		return "at the end"
	}
	return "once the cluster has settled"
}

func (c *inventory) ends() string {
	if finallySettled(c.events(c.end)) {
		return "ends"
	}
	return "settles"
}

func (c *inventory) finding(rules rules, differences []difference) replay.Finding {
	first := differences[0]
	finding := replay.Finding{
		Message:  first.text + ".",
		Evidence: append(faultEvidence(c.events, c.end), first.evidence()...),
		Details:  c.doubts(first),
		Cause:    first.cause(),
	}
	if end := c.events(c.end); end.Type == replay.Settled && !end.Settling.Final {
		finding.Step = &replay.Step{Number: match.SettleStep(rules.scenario, end.Settling.Number) + 1, Text: "settle"}
		finding.Evidence = append(finding.Evidence, c.end)
	}
	var waivers []scenarios.Waiver
	statuses := 0
	for i, d := range differences {
		waivers = append(waivers, waiverOf("", d.group.ref, d.path, d.way))
		if d.rank == wrongStatus {
			statuses++
		}
		switch {
		case i == 0:
		case i > maxDifferencesShown || d.rank == wrongStatus && statuses > maxStatusShown:
			finding.More = append(finding.More, "also, "+d.text)
		default:
			finding.Details = append(finding.Details, "also, "+d.text)
		}
	}
	finding.Waiver = waiversText(rules.check, waivers...)
	return finding
}

// doubts says when the log suggests that this run is right, and the fault-free ones are wrong.
func (c *inventory) doubts(d difference) []string {
	const odd = "the fault-free runs may be the odd ones: "
	switch {
	case d.way == wasSkipped && len(d.group.stored) > 0:
		return []string{odd + "they remove more of these than this run, and keep as many"}
	case slices.Equal(d.want, []string{generationBehind}):
		return []string{odd + "their status is not for the latest spec"}
	case !isStatus(d.path) || len(d.group.stored) != 1 || d.want == nil:
		return nil
	}
	// They stop at a value that a reconcile with no trouble of its own went on from.
	for _, w := range slices.Backward(d.group.writes) {
		before, after := leavesOf(w.change.Ref, w.change.Before)[d.path], leavesOf(w.change.Ref, w.change.Object)[d.path]
		if slices.Equal(before, after) {
			continue
		}
		if failures, _ := c.failuresAround(w); slices.Equal(before, d.want) && failures == nil && c.wellInformed(w.event) {
			return []string{fmt.Sprintf(odd+"this run had their value too, until #%d changed it, on reads that were up to date", w.event.Seq)}
		}
		break
	}
	return nil
}

// wellInformed reports whether a reconcile read something before a call, and all of it as it was stored then.
// One that follows a restart may have forgotten something.
func (c *inventory) wellInformed(call *replay.Event) bool {
	if call.Reconciler == "" || call.Pass == 0 || wokenBy(c.events(call.Pass), replay.ByList) {
		return false
	}
	read := false
	for seq := call.Pass + 1; seq < call.Seq; seq++ {
		if event := c.events(seq); event.Pass == call.Pass {
			for _, version := range event.Seen {
				_, latest := lastChange(c.events, call.Seq, version.Ref, func(*replay.Change) bool { return true })
				if latest == nil || latest.Deleted || latest.Object.Meta().GetResourceVersion() != version.ResourceVersion {
					return false
				}
				read = true
			}
		}
	}
	return read
}

// evidence picks the last events that made or removed the objects, or that changed the field.
func (d difference) evidence() []int {
	var seqs []int
	for _, w := range d.group.writes {
		if d.path != "" && !slices.Equal(leavesOf(w.change.Ref, w.change.Before)[d.path], leavesOf(w.change.Ref, w.change.Object)[d.path]) {
			seqs = append(seqs, w.event.Seq)
		}
	}
	for _, one := range slices.Concat(d.group.stored, d.group.deleted) {
		if d.path == "" && one.born.Type != replay.Loaded {
			seqs = append(seqs, one.born.Seq)
		}
		if end := cmp.Or(one.deletedBy, one.removed); d.path == "" && end != nil {
			seqs = append(seqs, end.Seq)
		}
	}
	if writes := d.group.writes; len(seqs) == 0 && len(writes) > 0 {
		seqs = append(seqs, writes[len(writes)-1].event.Seq)
	}
	return lastFew(slices.Compact(slices.Sorted(slices.Values(seqs))))
}
