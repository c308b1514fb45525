package checks

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
)

// conceal returns what may be shown of the text at a path of a Secret: for a value, the digest that reports give it.
func conceal(path, text string) string {
	if !holdsValues(path) {
		return text
	}
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil && objdiff.Under(path, "data") {
		text = string(raw)
	}
	return words.Digest(text)
}

// holdsValues includes annotations, where kubectl keeps a copy of what was applied.
func holdsValues(path string) bool {
	return objdiff.Under(path, "data") || objdiff.Under(path, "stringData") || objdiff.Under(path, "metadata.annotations")
}

// concealed returns the part of a Secret that is at path, with its values replaced by digests.
func concealed(path string, value any) any {
	if fields, ok := value.(map[string]any); ok {
		fields = maps.Clone(fields)
		for key, inner := range fields {
			fields[key] = concealed(strings.TrimPrefix(path+"."+key, "."), inner)
		}
		return fields
	}
	if value == nil || !holdsValues(path) {
		return value
	}
	return conceal(path, fmt.Sprint(value))
}
