package vary

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// path leads to a value in a manifest. Each part is a key, or an index into a list.
type path []any

func (p path) to(part any) path { return append(slices.Clip(p), part) }

// name returns the last key.
func (p path) name() string {
	for _, part := range slices.Backward(p) {
		if key, ok := part.(string); ok {
			return key
		}
	}
	return ""
}

// String gives a form such as "spec.ports[0].name".
func (p path) String() string {
	var text strings.Builder
	for _, part := range p {
		if index, ok := part.(int); ok {
			fmt.Fprintf(&text, "[%d]", index)
		} else {
			fmt.Fprintf(&text, ".%s", part)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

// pointer gives the form that a JSON patch takes.
func (p path) pointer() string {
	var text strings.Builder
	for _, part := range p {
		text.WriteString("/" + escapePointer.Replace(fmt.Sprint(part)))
	}
	return text.String()
}

func (p path) get(value any) any {
	for _, part := range p {
		switch within := value.(type) {
		case map[string]any:
			key, _ := part.(string)
			value = within[key]
		case []any:
			index, ok := part.(int)
			if !ok || index >= len(within) {
				return nil
			}
			value = within[index]
		default:
			return nil
		}
	}
	return value
}

// set returns a copy of the manifest with the value there, which shares all that it can. nil takes a value out.
func (p path) set(manifest scenarios.Fields, value any) scenarios.Fields {
	if value == nil && p.get(manifest) == nil {
		return manifest
	}
	return p.setIn(manifest, value).(scenarios.Fields)
}

func (p path) setIn(within, value any) any {
	if len(p) == 0 {
		return value
	}
	inner := p[1:].setIn(p[:1].get(within), value)
	if index, ok := p[0].(int); ok {
		list, _ := within.([]any)
		switch list = slices.Clone(list); {
		case index >= len(list):
			return append(list, inner)
		case inner == nil:
			return slices.Delete(list, index, index+1)
		}
		list[index] = inner
		return list
	}
	fields := scenarios.Fields{}
	if old, ok := within.(map[string]any); ok {
		maps.Copy(fields, old)
	}
	if fields[p[0].(string)] = inner; inner == nil {
		delete(fields, p[0].(string))
	}
	return fields
}

// mergePatch returns the patch that turns one manifest into another.
func mergePatch(from, to scenarios.Fields) scenarios.Fields {
	patch := scenarios.Fields{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range to {
		old, wasMap := from[key].(map[string]any)
		switch fields, isMap := value.(map[string]any); {
		case reflect.DeepEqual(from[key], value):
		case wasMap && isMap:
			patch[key] = mergePatch(old, fields)
		default:
			patch[key] = value
		}
	}
	return patch
}
