package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Waivers are the failures of one check that a scenario accepts.
type Waivers []waiver

type waiver struct {
	scenarios.Waiver
	// kind is the first part of Object, and resource what that resolves to, if anything.
	kind, resource, name string
}

// NewWaivers returns the scenario's waivers for a check.
func NewWaivers(sc *scenarios.Scenario, check string) Waivers {
	var waivers Waivers
	for _, entry := range sc.Checks {
		if entry.Name != check || len(entry.Waive) == 0 {
			continue
		}
		known := Kinds(sc)
		for _, spec := range entry.Waive {
			w := waiver{Waiver: spec}
			w.kind, w.name, _ = strings.Cut(spec.Object, "/")
			if kind := known.Named(w.kind); kind != nil {
				w.resource = kind.Resource
			}
			waivers = append(waivers, w)
		}
	}
	return waivers
}

// For returns the waivers that apply to one cause. Without this, one that names a cause covers nothing.
func (w Waivers) For(cause string) Waivers {
	w = slices.Clone(w)
	for i := range w {
		if w[i].Cause == cause {
			w[i].Cause = ""
		}
	}
	return w
}

// Covers reports whether a failure is waived. field is empty for one that concerns a whole object.
func (w Waivers) Covers(controller string, ref replay.Ref, field string) bool {
	return slices.ContainsFunc(w, func(w waiver) bool {
		isKind := w.kind == "" || strings.EqualFold(w.kind, ref.Kind) || cmp.Or(w.resource, w.kind) == ref.Resource
		return w.Cause == "" && isKind && Accepts(w.Controller, controller) && Accepts(w.Namespace, ref.Namespace) &&
			acceptsName(w.name, ref.Name) && (w.Field == "" || objdiff.Under(field, w.Field))
	})
}
