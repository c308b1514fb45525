package checks

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// This file compares the ends of two runs whose histories differ. Unlike a fault, another history may
// rightly leave traces, so it looks only at what a controller could still put right.

// The fields of a resource's ending: its [complaintOf], and whether anything was made for it.
const (
	complaintField = "complaint"
	parentField    = "parent"
)

// fixedFields gives the fields that the server lets nobody change, by resource.
var fixedFields = map[string][]string{
	"pods":                   {"spec", "metadata"},
	"persistentvolumeclaims": {"spec", "metadata"},
	"persistentvolumes":      {"spec"},
	"secrets":                {"type", "immutable"},
	"configmaps":             {"immutable"},
	"services":               {"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies"},
	"deployments.apps":       {"spec.selector"},
	"daemonsets.apps":        {"spec.selector"},
	"replicasets.apps":       {"spec.selector"},
	"statefulsets.apps":      {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"jobs.batch":             {"spec.template", "spec.selector", "spec.completions", "spec.completionMode", "spec.backoffLimit"},

	"storageclasses.storage.k8s.io":                 {"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"},
	"rolebindings.rbac.authorization.k8s.io":        {"roleRef"},
	"clusterrolebindings.rbac.authorization.k8s.io": {"roleRef"},
}

// keptKinds hold data or tell of work done, so a controller may keep one that is no longer asked for.
var keptKinds = []string{"persistentvolumeclaims", "persistentvolumes", "namespaces", "jobs.batch"}

// hashSuffix matches the end of a revision's name.
var hashSuffix = regexp.MustCompile(`-[a-z0-9]{5,}$`)

// endings sums up what controllers have made, and what the statuses that they write complain of.
func (c *inventory) endings() map[string]*replay.Ending {
	all, parents := map[string]*replay.Ending{}, map[*lifetime]bool{}
	for _, one := range c.lifetimes {
		if one.made() && one.removed == nil {
			parents[c.madeFor(one)] = true
		}
	}
	for id, g := range c.groups {
		live := &group{ref: g.ref, stored: slices.DeleteFunc(slices.Clone(g.stored), func(one *lifetime) bool { return !one.made() || ranOut(one) })}
		switch {
		case len(live.stored) > 0:
			fields := c.fields(live)
			maps.DeleteFunc(fields, func(path string, _ []string) bool { return isStatus(path) })
			all[id] = &replay.Ending{Ref: g.ref, Stored: widen(replay.Range{}, len(live.stored), true), Fields: fields, Written: c.written(g)}
		case len(g.stored) == 1 && g.stored[0].supplied() && c.reconciled(g.stored[0]):
			all[id] = &replay.Ending{Ref: g.ref, Fields: leaves{complaintField: {c.complaint(g.stored[0])}}}
			if parents[g.stored[0]] || parents[nil] {
				all[id].Fields[parentField] = []string{"true"}
			}
		}
	}
	return all
}

// ranOut reports whether an object is a pod that has stopped for good.
func ranOut(one *lifetime) bool { return one.ref.Resource == "pods" && hasFinished(one.last) }

// reconciled reports whether a controller works on an object: it has a key for it, or writes its status.
func (c *inventory) reconciled(one *lifetime) bool {
	return c.lastResult(one.ref) != nil || slices.ContainsFunc(one.writes, func(w write) bool { return w.event.Call.Subresource == "status" })
}

func (c *inventory) lastResult(ref replay.Ref) *replay.Result {
	if c.results == nil {
		c.results = map[string]*replay.Result{}
		for seq := 1; seq <= c.end; seq++ {
			if event := c.events(seq); event.Type == replay.Ended {
				c.results[objectKey(event.Reconcile.Object)] = event.Result
			}
		}
	}
	return c.results[objectKey(ref)]
}

const failing = "its reconcile fails"

// complaint is what a resource's status complains of or, short of that, that its last reconcile failed.
func (c *inventory) complaint(one *lifetime) string {
	complaint := complaintOf(one.last)
	if result := c.lastResult(one.ref); complaint == "" && result != nil && result.Label == "error" {
		return failing
	}
	return complaint
}

func sumUpEndings(runs []*inventory) *replay.Baseline { return sumUpWith(runs, (*inventory).endings) }

func sumUpWith(runs []*inventory, endings func(*inventory) map[string]*replay.Ending) *replay.Baseline {
	all := endings(runs[0])
	for _, run := range runs[1:] {
		others := endings(run)
		for id, other := range others {
			if all[id] == nil {
				all[id] = &replay.Ending{Ref: other.Ref}
			}
		}
		for id, ending := range all {
			other := cmp.Or(others[id], &replay.Ending{})
			ending.Stored = widen(ending.Stored, other.Stored.Max, false)
			ending.Varies = union(ending.Varies, differing(ending.Fields, other.Fields))
		}
	}
	return &replay.Baseline{Endings: all}
}

func isResource(ending *replay.Ending) bool {
	return ending != nil && ending.Fields[complaintField] != nil
}

func complaintIn(ending *replay.Ending) string {
	if ending == nil {
		return ""
	}
	return strings.Join(ending.Fields[complaintField], "")
}

// mismatchedEnd is one way in which the children of a run are not those of its reference.
type mismatchedEnd struct {
	id  string
	ref replay.Ref
	// Of an object, extra or missing is set. Of a field, path is, with the values on each side.
	extra, missing bool
	// failed is set if the missing object is a pod that has stopped and is still stored.
	failed    bool
	path      string
	got, want []string
}

// mismatchedEnds compares children, and leaves out what no controller could or should undo.
func (c *inventory) mismatchedEnds(got, want map[string]*replay.Ending) []mismatchedEnd {
	var counts, fields []mismatchedEnd
	for _, id := range union(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if isResource(got[id]) || isResource(want[id]) {
			continue
		}
		ours, theirs := cmp.Or(got[id], &replay.Ending{}), cmp.Or(want[id], &replay.Ending{})
		m := mismatchedEnd{id: id, ref: cmp.Or(got[id], want[id]).Ref}
		m.extra, m.missing = ours.Stored.Max > theirs.Stored.Max, ours.Stored.Max < theirs.Stored.Min
		if g := c.groups[id]; g != nil {
			m.failed = m.missing && slices.ContainsFunc(g.stored, ranOut)
		}
		if m.extra || m.missing {
			counts = append(counts, m)
		} else if theirs.Stored.Min == theirs.Stored.Max {
			fields = append(fields, mismatchedFields(m, ours, theirs)...)
		}
	}
	// Names that differ on both sides are drawn by chance, or from a counter or a hash.
	all := slices.Clone(counts)
	counts = slices.DeleteFunc(counts, func(m mismatchedEnd) bool {
		renamed := slices.ContainsFunc(all, func(other mismatchedEnd) bool {
			return other.ref.Resource == m.ref.Resource && other.extra != m.extra
		})
		if m.extra {
			return renamed || kept(m.ref, got[m.id], want)
		}
		return renamed || m.ref.Resource == "jobs.batch" || isRevision(m.ref, got)
	})
	return append(counts, fields...)
}

func mismatchedFields(m mismatchedEnd, ours, theirs *replay.Ending) []mismatchedEnd {
	var found []mismatchedEnd
	written := union(ours.Written, theirs.Written)
	for _, path := range differing(ours.Fields, theirs.Fields) {
		switch {
		case underAny(path, theirs.Varies) || !underAny(path, written):
		case underAny(path, fixedFields[m.ref.Resource]) || slices.Equal(ours.Fields["immutable"], []string{"true"}):
			return nil // Whatever else differs, such as a hash of the spec, may follow from that.
		default:
			m.path, m.got, m.want = path, ours.Fields[path], theirs.Fields[path]
			found = append(found, m)
		}
	}
	return found
}

// kept reports whether a controller may keep an object that the reference never made.
func kept(ref replay.Ref, ending *replay.Ending, want map[string]*replay.Ending) bool {
	if ref.Resource == "secrets" { // It may hold a password that is needed again, unless one like it has taken its place.
		keys := func(e *replay.Ending) []string {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(e.Fields)), func(path string) bool { return !objdiff.Under(path, "data") })
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(want)), func(other *replay.Ending) bool {
			return other.Ref.Resource == ref.Resource && slices.Equal(keys(other), keys(ending))
		}) {
			return true
		}
	}
	scaledDown := slices.Equal(ending.Fields["spec.replicas"], []string{"0"})
	return slices.Contains(keptKinds, ref.Resource) || scaledDown || isRevision(ref, want)
}

// isRevision reports whether another run has the same object under a name with another hash or generated suffix.
func isRevision(ref replay.Ref, others map[string]*replay.Ending) bool {
	if strings.HasSuffix(ref.Name, "*") {
		return ref.Resource != "pods" && slices.ContainsFunc(slices.Collect(maps.Values(others)), func(e *replay.Ending) bool { return e.Ref == ref })
	}
	suffix := hashSuffix.FindString(ref.Name)
	if !strings.ContainsAny(suffix, "0123456789") {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(others)), func(e *replay.Ending) bool {
		return e.Ref.Resource == ref.Resource && hashSuffix.ReplaceAllString(e.Ref.Name, "") == strings.TrimSuffix(ref.Name, suffix)
	})
}

// way is the cause that a waiver names.
func (m mismatchedEnd) way() string {
	switch {
	case m.extra:
		return isExtra
	case m.missing:
		return isMissing
	}
	return "differs"
}

// text describes the mismatch. other names the reference, as in "the history under sameEndAs".
func (m mismatchedEnd) text(other string) string {
	switch ref := shortRef(m.ref); {
	case m.extra:
		return fmt.Sprintf("%s is left over, but is not there in %s", ref, other)
	case m.failed:
		return fmt.Sprintf("%s has stopped and was not replaced, but runs in %s", ref, other)
	case m.missing && m.path != "":
		return fmt.Sprintf("none of the %s has %s, as one does in %s", ref, m.path, other)
	case m.missing:
		return fmt.Sprintf("%s is missing, but is there in %s", ref, other)
	default:
		return fmt.Sprintf("%s of %s is %s, and in %s it is %s", m.path, ref, quoted(m.got), other, quoted(m.want))
	}
}

// failEnd reports the mismatches that are not waived, if any. cited are the steps that led to them.
func (c *inventory) failEnd(run *invariants.Run, rules rules, all []mismatchedEnd, lead, other string, cited ...int) {
	all = slices.DeleteFunc(all, func(m mismatchedEnd) bool {
		return rules.heartbeats.Covers(m.ref, m.path) || c.waivedForAny(rules.waivers.For(m.way()), m.ref, m.path)
	})
	if len(all) == 0 {
		return
	}
	// A hash in an annotation only follows from the difference that matters.
	slices.SortStableFunc(all, func(a, b mismatchedEnd) int {
		return falseFirst(strings.Contains(a.path, "annotations."), strings.Contains(b.path, "annotations."))
	})
	first, waivers := all[0], []scenarios.Waiver(nil)
	for _, m := range all {
		waivers = append(waivers, waiverOf("", m.ref, m.path, m.way()))
	}
	finding := replay.Finding{
		Message: lead + first.text(other) + ".", Evidence: cited, Waiver: waiversText(rules.check, waivers...),
		Cause: strings.TrimSpace(first.ref.Resource + " " + first.way() + " " + areaOf(first.path)),
	}
	if g := c.groups[first.id]; g != nil && len(g.writes) > 0 {
		finding.Evidence = append(finding.Evidence, g.writes[0].event.Seq, g.writes[len(g.writes)-1].event.Seq)
	}
	for _, m := range all[1:] {
		finding.Details = append(finding.Details, "also, "+m.text(other))
	}
	run.Fail(finding)
}

// waivedForAny accepts a waiver that names any of the run's controllers, since the one at fault may have done nothing.
func (c *inventory) waivedForAny(waivers match.Waivers, ref replay.Ref, path string) bool {
	for seq := 1; seq <= c.end && len(waivers) > 0; seq++ {
		if event := c.events(seq); event.Type == replay.Started && waivers.Covers(event.Actor, ref, path) {
			return true
		}
	}
	return false
}
