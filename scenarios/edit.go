package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// Clone returns a copy whose lists, steps and faults can be changed freely.
// It shares all [Fields] with the original: replace those instead of changing them.
func (s *Scenario) Clone() *Scenario {
	c := *s
	c.StandIns = maps.Clone(s.StandIns)
	unshare(reflect.ValueOf(&c).Elem())
	return &c
}

// unshare replaces each pointer and slice inside a value with a copy, so that no new field can be forgotten.
func unshare(v reflect.Value) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		unshare(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			unshare(v.Field(i))
		}
	}
}

// Set changes a controller's config as the flag --set does: "web.retry.limit=3". The value is read
// as YAML, so quotes make it text, and null removes the key. If the scenario does not start the
// controller, the error wraps [ErrNoSuchController].
func (s *Scenario) Set(setting string) error {
	target, text, hasValue := strings.Cut(setting, "=")
	name, key, _ := strings.Cut(target, ".")
	for _, controller := range s.Controllers { // a name may itself hold dots
		if rest, ok := strings.CutPrefix(target, controller.Name+"."); ok && len(controller.Name) > len(name) {
			name, key = controller.Name, rest
		}
	}
	path := strings.Split(key, ".")
	if !hasValue || name == "" || slices.Contains(path, "") {
		return fmt.Errorf("the setting %q is not written as CONTROLLER.KEY=VALUE", setting)
	}
	value, err := settingValue(text)
	if err := cmp.Or(err, s.requireController(name)); err != nil {
		return fmt.Errorf("the setting %q: %w", setting, err)
	}
	controller := &s.Controllers[s.controller(name)]
	controller.Config = withValue(controller.Config, path, value)
	return nil
}

func settingValue(text string) (any, error) {
	var file yamlfile.File
	if text == "" {
		return "", nil
	}
	if strings.ContainsAny(text[:1], `[{"'`) {
		for document, err := range file.Documents([]byte(text)) {
			if err != nil {
				return nil, err
			}
			return file.Value(document)
		}
	}
	plain := &yamlfile.Node{Kind: yaml.ScalarNode, Value: text, Line: 1}
	plain.Tag = plain.ShortTag()
	return file.Value(plain)
}

// withValue copies the maps along the path, since clones share them.
func withValue(fields Fields, path []string, value any) Fields {
	changed := Fields{}
	maps.Copy(changed, fields)
	switch inner, _ := fields[path[0]].(Fields); {
	case len(path) > 1:
		changed[path[0]] = withValue(inner, path[1:], value)
	case value == nil:
		delete(changed, path[0])
	default:
		changed[path[0]] = value
	}
	return changed
}
