package report

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"index/suffixarray"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// minQuoted is the length from which a Secret's value is also looked for in messages and in other
// objects. Shorter ones, such as "true" or "5432", would match text that has nothing to do with them.
const minQuoted = 6

// secrets replaces the Secret values of one log by digests.
type secrets struct {
	log *replay.Log
	// replacer is built when first needed, since a passing run's report has no text to search.
	replacer *strings.Replacer
}

func isSecret(ref replay.Ref) bool { return ref.Resource == "secrets" }

// decoded returns what a value under a Secret's data stands for.
func decoded(value string) string {
	if raw, err := base64.StdEncoding.DecodeString(value); err == nil {
		return string(raw)
	}
	return value
}

func (s *secrets) text(text string) string {
	if len(text) < minQuoted {
		return text
	}
	if s.replacer == nil {
		s.replacer = s.newReplacer()
	}
	return s.replacer.Replace(text)
}

func (s *secrets) texts(texts []string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = s.text(texts[i])
	}
	return texts
}

func (s *secrets) newReplacer() *strings.Replacer {
	values := secretValues{}
	var names bytes.Buffer
	for _, event := range s.log.Events {
		for _, change := range event.Changes {
			if isSecret(change.Ref) {
				values.addObject(change.Object.Fields())
				if change.Before != nil { // a streamed log no longer has the event that stored it
					values.addObject(change.Before.Fields())
				}
			}
			if change.Before == nil {
				names.WriteString(change.Ref.Namespace + "/" + change.Ref.Name + "\n")
			}
		}
	}
	// The scenario may hold values that were never stored: in an expect, or in a refused step.
	var scenario any
	if data := s.log.Header.Scenario; bytes.Contains(data, []byte("ecret")) && json.Unmarshal(data, &scenario) == nil {
		values.addScenario(scenario)
	}
	if len(values) == 0 {
		return strings.NewReplacer()
	}
	// A value that is part of an object's name, such as the user "postgres", is public already.
	public := suffixarray.New(names.Bytes())
	forms := map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		trimmed := strings.TrimSpace(value)
		if len(trimmed) < minQuoted || len(public.Lookup([]byte(trimmed), 1)) > 0 {
			continue
		}
		inGo := strconv.Quote(value)
		inJSON, _ := json.Marshal(value)
		for _, form := range []string{trimmed, base64.StdEncoding.EncodeToString([]byte(value)), inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1])} {
			forms[form] = words.Digest(value)
		}
	}
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, form, forms[form])
	}
	return strings.NewReplacer(pairs...)
}

type secretValues map[string]bool

// addObject collects the values of a Secret, or of a patch or match for one.
func (v secretValues) addObject(object any) {
	fields, _ := object.(map[string]any)
	for section, decode := range map[string]func(string) string{"data": decoded, "stringData": strings.Clone} {
		entries, _ := fields[section].(map[string]any)
		for _, entry := range entries {
			if text, ok := entry.(string); ok {
				v[decode(text)] = true
			}
		}
	}
}

func (v secretValues) addScenario(part any) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			v.addScenario(item)
		}
	case map[string]any:
		kind, _ := part["kind"].(string)
		object, _ := part["object"].(string)
		objects, _ := part["objects"].(string)
		if target, _, _ := strings.Cut(strings.ToLower(cmp.Or(kind, object, objects)), "/"); target == "secret" || target == "secrets" {
			v.addObject(part)
			v.addObject(part["merge"])
			v.addObject(part["match"])
			return
		}
		for _, inner := range part {
			v.addScenario(inner)
		}
	}
}

// fields returns a copy of an object that is fit to show.
func (s *secrets) fields(ref replay.Ref, object *replay.Object) map[string]any {
	if object == nil {
		return nil
	}
	fields := object.Fields()
	shown := s.value(fields).(map[string]any)
	unstructured.RemoveNestedField(shown, "metadata", "managedFields")
	if !isSecret(ref) {
		return shown
	}
	for _, section := range []string{"data", "stringData"} {
		entries, _ := fields[section].(map[string]any)
		digests := map[string]any{}
		for key, entry := range entries {
			text := fmt.Sprint(entry)
			if section == "data" {
				text = decoded(text)
			}
			digests[key] = words.Digest(text)
		}
		if delete(shown, section); len(digests) > 0 {
			shown[section] = digests
		}
	}
	// kubectl, kapp and others keep a copy of the whole object in an annotation.
	metadata, _ := shown["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for key, annotation := range annotations {
		if text, _ := annotation.(string); strings.Contains(key, "last-applied") || strings.Contains(text, `ata":`) {
			annotations[key] = words.Digest(text)
		}
	}
	return shown
}

func (s *secrets) value(value any) any {
	switch value := value.(type) {
	case string:
		return s.text(value)
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			shown[i] = s.value(item)
		}
		return shown
	case map[string]any:
		shown := make(map[string]any, len(value))
		for key, item := range value {
			shown[key] = s.value(item)
		}
		return shown
	}
	return value
}
