package vary

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/scenarios"
)

type props = apiextensionsv1.JSONSchemaProps

const (
	otherName   = "other"
	otherSuffix = "-2"
	// fewReplicas bounds a count, so that a run stays small.
	fewReplicas = 12
)

// schemaOf returns the schema of a custom resource from the scenario's CRD, or that of a built-in kind's own switches.
func (w *world) schemaOf(s subject) *props {
	if kind := kinds.Builtin().Named(s.Ref.Resource); kind != nil {
		return switchesOf(kind)
	}
	manifests := slices.Clone(w.Objects)
	for _, step := range w.Steps {
		manifests = append(manifests, step.Apply...)
	}
	for _, manifest := range manifests {
		if ref := w.targets.Manifest(manifest); ref.Kind != "CustomResourceDefinition" || ref.Name != s.Ref.Resource {
			continue
		}
		var definition apiextensionsv1.CustomResourceDefinition
		if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Fields, &definition) != nil {
			return nil
		}
		for _, version := range definition.Spec.Versions {
			if version.Schema != nil && s.manifest["apiVersion"] == definition.Spec.Group+"/"+version.Name {
				return version.Schema.OpenAPIV3Schema
			}
		}
	}
	return nil
}

// switchesOf describes the booleans and numbers at the top of a built-in kind's spec.
func switchesOf(kind *kinds.Kind) *props {
	spec, ok := reflect.TypeOf(kind.New()).Elem().FieldByName("Spec")
	if !ok {
		return nil
	}
	switches := map[string]props{}
	for field := range spec.Type.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch strings.TrimPrefix(field.Type.String(), "*") {
		case "bool":
			switches[name] = props{Type: "boolean"}
		case "int32", "int64":
			switches[name] = props{Type: "integer"}
		}
	}
	return &props{Properties: map[string]props{"spec": {Type: "object", Properties: switches}}}
}

func property(schema *props, key string) *props {
	if schema == nil {
		return nil
	}
	if inner, ok := schema.Properties[key]; ok {
		return &inner
	}
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Schema
	}
	return nil
}

func decoded(raw *apiextensionsv1.JSON) (value any) {
	if raw != nil {
		_ = utiljson.Unmarshal(raw.Raw, &value) // The server has accepted the definition.
	}
	return value
}

// valuesFor returns other values for a field, the most telling first. They come from its schema before any is made up.
func valuesFor(at path, schema *props, present any) []any {
	if at.name() == "activeDeadlineSeconds" {
		return nil // It ends pods again and again, and a controller is right to keep replacing them.
	}
	schema = cmp.Or(schema, &props{})
	now := present
	if now == nil {
		now = decoded(schema.Default)
	}
	var values []any
	for i := range schema.Enum {
		values = append(values, decoded(&schema.Enum[i]))
	}
	text, isText := now.(string)
	count, isNumber := number(now)
	switch flag, isFlag := now.(bool); {
	case len(values) > 0:
	case isFlag:
		values = []any{!flag}
	case schema.Type == "boolean":
		values = []any{true, false}
	case isNumber || schema.Type == "integer" || schema.Type == "number":
		values = numbersFor(at, schema, count)
	case isText || schema.Type == "string" || schema.XIntOrString:
		values = textsFor(at, schema, text)
	case present == nil && schema.Type != "":
		values = []any{leastValue(at, schema, 0)}
	}
	if example := decoded(schema.Example); example != nil {
		values = slices.Insert(values, 0, example)
	}
	return slices.DeleteFunc(values, func(value any) bool { return value == nil || reflect.DeepEqual(value, now) })
}

var (
	portField  = regexp.MustCompile(`(?i)port$`)
	timeField  = regexp.MustCompile(`(?i)seconds|minutes|hours|days|interval|timeout|ttl|duration|period|delay|after$|every|maxage`)
	sizeField  = regexp.MustCompile(`(?i)size|storage$|memory|capacity|requests|limits`)
	placeField = regexp.MustCompile(`(?i)url|uri|endpoint|addr|server$|host|proxy|broker|dsn`)
	firstCount = regexp.MustCompile(`\d+`)
)

func numbersFor(at path, schema *props, now int64) []any {
	least, most := int64(0), int64(math.MaxInt32)
	if schema.Minimum != nil {
		least = int64(max(*schema.Minimum, math.MinInt32))
	}
	if schema.Maximum != nil {
		most = int64(min(*schema.Maximum, math.MaxInt32))
	}
	if schema.ExclusiveMinimum {
		least++
	}
	if schema.ExclusiveMaximum {
		most--
	}
	candidates := []int64{least, now + 1, now - 1, now + 2, most}
	switch name := at.name(); {
	case portField.MatchString(name):
		candidates = []int64{max(now+1, 8081), least, min(most, math.MaxUint16)}
	case timeField.MatchString(name):
		candidates = []int64{max(2*now, 60), least}
	case most > fewReplicas: // Any other number may be a count of things to make.
		candidates[len(candidates)-1] = max(fewReplicas-1, now)
	}
	var values []any
	for _, n := range candidates {
		if n >= least && n <= most && !slices.Contains(values, any(n)) {
			values = append(values, n)
		}
	}
	return values
}

// textsFor makes up text of the sort that the field holds, or that its name suggests.
func textsFor(at path, schema *props, now string) []any {
	_, notDuration := time.ParseDuration(now)
	_, notQuantity := resource.ParseQuantity(now)
	switch name := strings.ToLower(at.name()); {
	case placeField.MatchString(name) || strings.Contains(now, "://"):
		return nil // A controller might dial it, and nobody knows whose it is.
	case now == "true" || now == "false":
		return []any{strconv.FormatBool(now == "false")}
	case schema.Format == "date-time":
		return []any{"2030-01-01T00:00:00Z", "2020-01-01T00:00:00Z"}
	case schema.Format == "byte" || at[0] == "data" && strings.HasSuffix(now, "="):
		return []any{"b3RoZXI="}
	case strings.HasSuffix(name, "image"):
		return []any{otherImage(now)}
	case strings.HasSuffix(name, "schedule"):
		return []any{"0 3 * * *"}
	case now != "" && (notDuration == nil || notQuantity == nil):
		return []any{withNextCount(now), firstCount.ReplaceAllString(now, "0")}
	case now != "" && (strings.Contains(name, "version") || strings.HasSuffix(name, "tag")):
		return []any{withNextCount(now)}
	case now != "":
		return []any{now + otherSuffix}
	case schema.Format == "duration" || timeField.MatchString(name):
		return []any{"1h"}
	case sizeField.MatchString(name) || sizeField.MatchString(at[:len(at)-1].name()):
		return []any{"1Gi"}
	case schema.XIntOrString:
		return []any{int64(1), "50%"}
	case strings.Contains(name, "version"):
		return []any{"1.2.3"}
	case strings.HasSuffix(name, "path"):
		return []any{"/" + otherName}
	}
	return []any{otherName}
}

// withNextCount adds one to the last number in a text.
func withNextCount(text string) string {
	all := firstCount.FindAllStringIndex(text, -1)
	if all == nil {
		return text + otherSuffix
	}
	from, to := all[len(all)-1][0], all[len(all)-1][1]
	n, _ := strconv.Atoi(text[from:to]) // One that is too long becomes another number all the same.
	return text[:from] + strconv.Itoa(n%math.MaxInt32+1) + text[to:]
}

func otherImage(image string) string {
	if name, _, _ := strings.Cut(image, "@"); strings.Contains(name, ":") {
		return withNextCount(name)
	}
	return otherName + ":2"
}

// leastValue returns the smallest value that a schema accepts, with one entry in a list or a map, or nil.
func leastValue(at path, schema *props, depth int) any {
	switch {
	case schema == nil || depth > maxDepth:
		return nil
	case schema.Type == "array" && schema.Items != nil:
		if item := leastValue(at, schema.Items.Schema, depth+1); item != nil {
			return []any{item}
		}
		return nil
	case schema.Type != "object":
		for _, value := range valuesFor(at, schema, nil) {
			if value != int64(0) {
				return value
			}
		}
		return decoded(schema.Default)
	}
	fields := scenarios.Fields{}
	keys := schema.Required
	if schema.AdditionalProperties != nil {
		keys = []string{otherName}
		if sizeField.MatchString(at.name()) {
			keys = []string{"memory"}
		}
	} else if _, ok := schema.Properties["name"]; ok && len(keys) == 0 { // A reference or an entry is nothing without it.
		keys = []string{"name"}
	}
	for _, key := range keys {
		if fields[key] = leastValue(at.to(key), property(schema, key), depth+1); fields[key] == nil {
			return nil
		}
	}
	return fields
}

// anotherItem returns an entry like one of a list, with another identity, or nil.
func anotherItem(at path, schema *props, item any) any {
	fields, isObject := item.(map[string]any)
	if !isObject {
		return append(valuesFor(at, schema, item), nil)[0]
	}
	changed := false
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := strings.ToLower(key)
		if others := valuesFor(at.to(key), property(schema, key), fields[key]); len(others) > 0 &&
			(strings.HasSuffix(name, "name") || strings.HasSuffix(name, "port") || name == "key" || name == "path" || name == "id") {
			fields, changed = path{key}.set(fields, others[0]), true
		}
	}
	if !changed {
		return nil
	}
	return fields
}
