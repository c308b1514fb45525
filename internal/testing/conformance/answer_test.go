package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// answer is a reply without what differs from one real server to the next.
type answer struct {
	Step       string   `json:"step"`
	Code       int      `json:"code,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	Causes     []string `json:"causes,omitempty"` // each a type and a field, sorted, once
	RetryAfter string   `json:"retryAfter,omitempty"`
	// Warnings and a refusal's Message are compared only in a worded script.
	Warnings []string        `json:"warnings,omitempty"`
	Message  string          `json:"message,omitempty"`
	Body     json.RawMessage `json:"body,omitempty"`
}

// masks replaces each value that a server chooses by a label such as <uid 2>. Equal values get equal labels.
type masks struct {
	script    script
	namespace string
	// written is the script's text. A value that occurs in it was not the server's choice.
	written string
	labels  map[string]string
}

func newMasks(s script, namespace string) *masks {
	return &masks{script: s, namespace: namespace, written: strings.Join(s.steps, "\n"), labels: map[string]string{}}
}

var chosen = []struct {
	what, hint string
	pattern    *regexp.Regexp
}{
	{"token", "eyJ", regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)},
	{"uid", "-", regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)},
	{"time", "Z", regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)},
	{"ip", "10.", regexp.MustCompile(`\b10\.0\.\d+\.\d+`)},
	{"name", "gen-", regexp.MustCompile(`\bgen-[a-z0-9]{5}\b`)},
	{"expired", "too old", regexp.MustCompile(`too old resource version.*`)},
	{"age", "s", regexp.MustCompile(`^\d+s$`)},
}

func (m *masks) label(what, value string) string {
	if what == "time" || what == "age" || m.script.independent {
		return "<" + what + ">"
	}
	if m.labels[what+value] == "" {
		m.labels[what+value] = fmt.Sprintf("<%s %d>", what, len(m.labels)+1)
	}
	return m.labels[what+value]
}

func (m *masks) text(s string) string {
	for _, c := range chosen {
		if strings.Contains(s, c.hint) {
			s = c.pattern.ReplaceAllStringFunc(s, func(value string) string {
				if strings.Contains(m.written, value) {
					return value
				}
				return m.label(c.what, value)
			})
		}
	}
	return strings.ReplaceAll(s, m.namespace, "$ns")
}

func (m *masks) answerOf(step string, got reply) answer {
	a := answer{Step: step, Code: got.code, RetryAfter: got.retryAfter}
	unnumbered := masks{script: script{independent: true}, namespace: m.namespace}
	limit := 240
	if m.script.worded {
		limit = math.MaxInt
		for _, warning := range got.warnings {
			a.Warnings = append(a.Warnings, unnumbered.text(warning))
		}
	}
	if got.code >= 300 {
		var status metav1.Status
		if json.Unmarshal(got.body, &status) != nil { // Paths that lead nowhere are answered in plain text.
			status.Message = string(got.body)
		}
		a.Reason, a.Message = string(status.Reason), unnumbered.text(status.Message[:min(len(status.Message), limit)])
		if status.Details != nil {
			for _, cause := range status.Details.Causes {
				a.Causes = append(a.Causes, strings.TrimSpace(string(cause.Type)+" "+unnumbered.text(cause.Field)))
			}
		}
		slices.Sort(a.Causes)
		a.Causes = slices.Compact(a.Causes)
	} else if len(got.body) > 0 {
		var body any
		must(0, json.Unmarshal(got.body, &body))
		a.Body = must(json.Marshal(m.value("", body, false)))
	}
	return a
}

// value masks a JSON value. A null counts as absent, except in a custom resource, where it can be stored.
func (m *masks) value(key string, value any, custom bool) any {
	switch v := value.(type) {
	case string:
		if key == "continue" && v != "" {
			return "<continue>"
		}
		return m.text(v)
	case float64:
		if (key == "nodePort" || key == "healthCheckNodePort") && !strings.Contains(m.written, fmt.Sprint("Port: ", v)) {
			return m.label("port", fmt.Sprint(v))
		}
	case []any:
		for i, item := range v {
			v[i] = m.value(key, item, custom)
		}
		// The order of the first depends on the second in which each was written, and that of the others on a map.
		if key == "managedFields" || key == "resourceRules" || key == "nonResourceRules" {
			slices.SortFunc(v, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	case object:
		return m.object(key, v, custom)
	case nil:
		if custom {
			return "<null>"
		}
	}
	return value
}

func (m *masks) object(key string, in object, custom bool) object {
	if group, ok := in["apiVersion"].(string); ok {
		custom = strings.Contains(group, "example.com")
	}
	if key == "metadata" {
		if !m.script.managedFields {
			delete(in, "managedFields")
		}
		if version, _ := in["resourceVersion"].(string); version != "" {
			if name, named := in["name"].(string); named {
				in["resourceVersion"] = m.label("version", name+"@"+version)
			} else { // A list's version moves with every write to the cluster.
				in["resourceVersion"] = "<version>"
			}
		}
	}
	out := make(object, len(in))
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if masked := m.value(name, in[name], custom); masked != nil {
			out[m.text(name)] = masked
		}
	}
	return out
}
