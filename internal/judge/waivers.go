package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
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

// Covers reports whether a failure is waived. field is empty for one that concerns a whole object.
func (w Waivers) Covers(controller string, ref replay.Ref, field string) bool {
	return slices.ContainsFunc(w, func(w waiver) bool {
		isKind := w.kind == "" || strings.EqualFold(w.kind, ref.Kind) || cmp.Or(w.resource, w.kind) == ref.Resource
		return isKind && accepts(w.Controller, controller) && accepts(w.Namespace, ref.Namespace) &&
			acceptsName(w.name, ref.Name) && (w.Field == "" || objdiff.Under(field, w.Field))
	})
}

// WaiverText returns the YAML that accepts one failure, to paste into a scenario. ref.Name may end in "*".
func WaiverText(check, controller string, ref replay.Ref, field string) string {
	var parts []string
	add := func(key, value string) {
		if value != "" {
			parts = append(parts, key+": "+yamlText(value))
		}
	}
	add("controller", controller)
	if ref.Resource != "" {
		ref.Name = cmp.Or(ref.Name, "*")
		add("object", ref.String())
	}
	add("namespace", ref.Namespace)
	add("field", objdiff.WithoutIndexes(field))
	return "checks:\n  - {name: " + check + ", waive: [{" + strings.Join(parts, ", ") + "}]}"
}

var (
	plainScalar   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_./-]*$`)
	keywordScalar = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

func yamlText(text string) string {
	if plainScalar.MatchString(text) && !keywordScalar.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// StableRef replaces a generated name with its prefix and "*", so that it is the same in every run.
// object may be nil.
func StableRef(ref replay.Ref, object *replay.Object) replay.Ref {
	if object == nil {
		return ref
	}
	if prefix := object.Meta().GetGenerateName(); prefix != "" && strings.HasPrefix(ref.Name, prefix) {
		ref.Name = prefix + "*"
	}
	return ref
}
