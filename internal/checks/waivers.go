package checks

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

// waiverText returns the YAML that accepts one failure, to paste into a scenario. ref.Name may end in "*".
func waiverText(check, controller string, ref replay.Ref, field string) string {
	return waiversText(check, waiverOf(controller, ref, field, ""))
}

// waiverOf leaves out the keys of list entries, which vary from run to run, except for a condition's type.
func waiverOf(controller string, ref replay.Ref, field, cause string) scenarios.Waiver {
	waiver := scenarios.Waiver{Controller: controller, Namespace: ref.Namespace, Field: objdiff.WithoutIndexes(field), Cause: cause}
	if condition := conditionPath.FindString(field); condition != "" {
		waiver.Field = condition + objdiff.WithoutIndexes(field[len(condition):])
	}
	if ref.Resource != "" {
		ref.Name = cmp.Or(ref.Name, "*")
		waiver.Object = ref.String()
	}
	return waiver
}

var conditionPath = regexp.MustCompile(`^status\.conditions\[[a-zA-Z][^\]]*\]`)

// waiversText is [waiverText] for a failure with several parts, all of which must be waived.
func waiversText(check string, waivers ...scenarios.Waiver) string {
	var entries []string
	for _, w := range merged(waivers) {
		var parts []string
		for _, part := range [][2]string{
			{"controller", w.Controller}, {"object", w.Object}, {"namespace", w.Namespace}, {"field", w.Field}, {"cause", w.Cause},
		} {
			if part[1] != "" {
				parts = append(parts, part[0]+": "+yamlText(part[1]))
			}
		}
		entries = append(entries, "{"+strings.Join(parts, ", ")+"}")
	}
	if len(entries) == 1 {
		return "checks:\n  - {name: " + check + ", waive: [" + entries[0] + "]}"
	}
	return "checks:\n  - name: " + check + "\n    waive:\n      - " + strings.Join(entries, "\n      - ")
}

// maxFieldsNamed is how many fields in one area of an object a waiver lists, before it names what holds them all.
const maxFieldsNamed = 3

func merged(waivers []scenarios.Waiver) []scenarios.Waiver {
	var areas, all []scenarios.Waiver
	fields := map[scenarios.Waiver][]string{}
	for _, w := range waivers {
		area := w
		if area.Field = cmp.Or(conditionPath.FindString(w.Field), areaOf(w.Field)); fields[area] == nil {
			areas = append(areas, area)
		}
		if !slices.Contains(fields[area], w.Field) {
			fields[area] = append(fields[area], w.Field)
		}
	}
	for _, area := range areas {
		named := fields[area]
		if len(named) > maxFieldsNamed {
			common := named[0]
			for slices.ContainsFunc(named, func(field string) bool { return !objdiff.Under(field, common) }) && common != area.Field {
				common = common[:max(strings.LastIndex(common, "."), len(area.Field))]
			}
			named = []string{common}
		}
		for _, area.Field = range named {
			all = append(all, area)
		}
	}
	return all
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

// stableRef replaces a generated name with its prefix and "*", so that it is the same in every run.
// object may be nil.
func stableRef(ref replay.Ref, object *replay.Object) replay.Ref {
	if object == nil {
		return ref
	}
	if prefix := object.Meta().GetGenerateName(); prefix != "" && strings.HasPrefix(ref.Name, prefix) {
		ref.Name = prefix + "*"
	}
	return ref
}
