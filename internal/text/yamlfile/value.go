package yamlfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Describe says what a node is, for an error.
func Describe(n *Node) string {
	switch {
	case IsMapping(n):
		return "a mapping"
	case IsList(n):
		return "a list"
	case IsNull(n):
		return "an empty value"
	}
	return strconv.Quote(words.Shorten(n.Value, 60))
}

// Value returns a node as JSON would decode it, with whole numbers as int64 and timestamps as text.
func (f File) Value(n *Node) (any, error) { return f.value(n, nil) }

// Object is Value for a Kubernetes object or part of one, read as kubectl reads it: unquoted yes, no,
// on and off are booleans, and a label or annotation that is not text is an error.
func (f File) Object(n *Node) (any, error) {
	if kind := Lookup(n, "kind"); kind != nil && (kind.Value == "ConfigMap" || kind.Value == "Secret") {
		for _, key := range []string{"data", "stringData"} {
			if err := f.requireText(Lookup(n, key), key); err != nil {
				return nil, err
			}
		}
	}
	return f.value(n, append(make([]string, 0, 16), ""))
}

// value tracks the keys that lead to n in path, which is nil outside Kubernetes objects.
func (f File) value(n *Node, path []string) (any, error) {
	var err error
	switch {
	case IsScalar(n):
		if value, ok := wordBool(n); ok && path != nil {
			return value, nil
		}
		return f.scalar(n)
	case IsList(n):
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			if items[i], err = f.value(item, path); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	fields := make(map[string]any, len(n.Content)/2)
	for key, value := range Pairs(n) {
		var inner []string
		if path != nil {
			inner = append(path, key.Value)
			if err := f.requireText(value, textMaps[[2]string(inner[len(inner)-2:])]); err != nil {
				return nil, err
			}
		}
		if fields[key.Value], err = f.value(value, inner); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// textMaps names, by their last two keys, the mappings whose values are text in every kind.
var textMaps = map[[2]string]string{
	{"metadata", "labels"}:           "label",
	{"metadata", "annotations"}:      "annotation",
	{"selector", "matchLabels"}:      "label",
	{"labelSelector", "matchLabels"}: "label",
}

func (f File) requireText(n *Node, what string) error {
	if what == "" {
		return nil
	}
	for key, value := range Pairs(n) {
		var kind string
		switch _, isWord := wordBool(value); {
		case isWord || value.Tag == "!!bool", f.Letters && value.Style == 0 && slices.Contains([]string{"y", "Y", "n", "N"}, value.Value):
			kind = "a boolean"
		case value.Tag == "!!int" || value.Tag == "!!float":
			kind = "a number"
		case IsNull(value) && value.Anchor != "" && value.Value == "":
			return f.Errorf(value, "the value of %s %q is only an anchor; quote text that starts with &", what, key.Value)
		default:
			continue
		}
		fix := fmt.Sprintf("write %q", value.Value)
		if what == "data" || what == "stringData" {
			fix = "put it in quotes" // it may be a Secret's value
		}
		return f.Errorf(value, "the value of %s %q must be text, but unquoted it is %s; %s", what, key.Value, kind, fix)
	}
	return nil
}

// wordBool reads the words that YAML 1.1, and so kubectl, takes for booleans.
func wordBool(n *Node) (value, ok bool) {
	if n.Style != 0 || len(n.Value) > len("yes") {
		return false, false
	}
	switch n.Value {
	case "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func (f File) scalar(n *Node) (any, error) {
	switch n.Tag {
	case "!!str", "!!timestamp", "!!merge":
		return n.Value, nil
	case "!!null":
		return nil, nil
	case "!!bool", "!!int", "!!float", "!!binary":
	default:
		// The tag is not repeated: it may be an unquoted password.
		return nil, f.Errorf(n, "unknown tag; quote text that starts with !")
	}
	if number, err := strconv.ParseInt(n.Value, 10, 64); err == nil && n.Tag == "!!int" && !hasLeadingZero(n.Value) {
		return number, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, f.Errorf(n, "the value is not a valid %s", n.Tag)
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, f.Errorf(n, "%s is not a number that JSON can hold; quote it if it is text", n.Value)
		}
		if number == math.Trunc(number) && math.Abs(number) < 1<<63 {
			return int64(number), nil
		}
	}
	return value, nil
}

func hasLeadingZero(number string) bool {
	digits := strings.TrimLeft(number, "+-")
	return len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9'
}
