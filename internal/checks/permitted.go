package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// CallsPermitted is the name of the check that a controller's roles allow its calls.
const CallsPermitted = "calls-permitted"

func callsPermitted(rules rules) invariants.Observer {
	restricted := map[string]bool{}
	return func(run *invariants.Run, event *replay.Event) {
		if event.User != "" {
			restricted[event.Actor] = true
		}
		if event.Type != replay.Called || !event.Hosted() || !restricted[event.Actor] || event.Call.Service != "" {
			return
		}
		run.Judged()
		call := event.Call
		if call.Missing == nil || rules.waivers.Covers(event.Actor, call.Ref, "") {
			return
		}
		needed := permissionsText(call.Missing.Rules)
		message := fmt.Sprintf("the roles of %s do not let it %s.", event.Actor, needed)
		if strings.Contains(call.Message, "attempting to grant") {
			message = fmt.Sprintf("%s cannot grant in %s what its own roles do not let it do: %s.", event.Actor,
				call.Ref, needed)
		}
		run.Fail(replay.Finding{
			Message: message, Evidence: []int{event.Seq}, Details: remedy(call.Missing),
			Cause:  event.Actor + " " + needed,
			Waiver: rules.waiver(event.Actor, replay.Ref{Resource: call.Ref.Resource, Kind: call.Ref.Kind}, ""),
		})
	}
}

// permissionsText is rules in a few words, such as "delete services".
func permissionsText(rules []replay.Rule) string {
	const most = 3
	var parts []string
	for _, rule := range rules[:min(len(rules), most)] {
		what := strings.Join(slices.Concat(rule.Resources, rule.NonResourceURLs), ", ")
		if group := strings.Join(rule.APIGroups, ", "); group != "" {
			what += " in " + group
		}
		parts = append(parts, strings.Join(rule.Verbs, ", ")+" "+what)
	}
	if len(rules) > most {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

// remedy gives the missing rules as a role's YAML and as controller-gen's markers.
func remedy(missing *replay.Missing) []string {
	where := "add to a ClusterRole that is bound cluster-wide:"
	if missing.Namespace != "" {
		where = "add to its ClusterRole, or to a Role in the namespace " + missing.Namespace + ":"
	}
	yaml, markers := []string{where}, []string{"or, with kubebuilder:"}
	for _, rule := range missing.Rules {
		var fields, arguments []string
		for _, part := range []struct {
			field, argument string
			values          []string
		}{
			{"apiGroups", "groups", rule.APIGroups}, {"resources", "resources", rule.Resources},
			{"resourceNames", "resourceNames", rule.ResourceNames}, {"nonResourceURLs", "urls", rule.NonResourceURLs},
			{"verbs", "verbs", rule.Verbs},
		} {
			var quoted, plain []string
			for _, value := range part.values {
				quoted, plain = append(quoted, yamlText(value)), append(plain, markerText(value))
			}
			if len(part.values) > 0 {
				fields = append(fields, part.field+": ["+strings.Join(quoted, ", ")+"]")
				arguments = append(arguments, part.argument+"="+strings.Join(plain, ";"))
			}
		}
		yaml = append(yaml, "  - {"+strings.Join(fields, ", ")+"}")
		markers = append(markers, "  // +kubebuilder:rbac:"+strings.Join(arguments, ","))
	}
	return append(yaml, markers...)
}

func markerText(value string) string {
	if value == "" || strings.ContainsAny(value, `,;:={}" `) {
		return fmt.Sprintf("%q", value)
	}
	return value
}
