package checks

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
)

// waiverText returns the YAML that accepts one failure, to paste into a scenario. ref.Name may end in "*".
func waiverText(check, controller string, ref replay.Ref, field string) string {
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
