package checks

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// Statuses have no schema in common, so they are read by the words that Kubernetes' conventions suggest.
var (
	goodCondition = regexp.MustCompile(`(?i)ready|available|reconciled|synced|valid$|accepted|succe|healthy|resolved|programmed|applied`)
	badCondition  = regexp.MustCompile(`(?i)degraded|error|fail|stalled|invalid|paused|suspended|blocked|conflict|^not|^un`)
	failureWords  = regexp.MustCompile(`(?i)error|fail|invalid|refus|reject|denied|cannot|can't|could not|unable|forbidden|immutable|unsupported|degraded`)
	waitingPhase  = regexp.MustCompile(`(?i)pending|waiting|paused|suspended|blocked|not ?ready|unhealthy|unknown|progress|creating|initiali|provisioning`)
	finalPhase    = regexp.MustCompile(`(?i)^(completed?|succeeded|successful|finished|done|failed|expired)$`)
)

// statusCondition is one entry of status.conditions.
type statusCondition struct {
	kind, status, reason, message string
	generation                    int64
}

func statusOf(object *replay.Object) map[string]any {
	status, _ := object.Fields()["status"].(map[string]any)
	return status
}

func conditionsOf(object *replay.Object) []statusCondition {
	entries, _ := statusOf(object)["conditions"].([]any)
	var conditions []statusCondition
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		text := func(key string) string {
			value, _ := fields[key].(string)
			return value
		}
		generation, _ := fields["observedGeneration"].(int64)
		conditions = append(conditions, statusCondition{text("type"), text("status"), text("reason"), text("message"), generation})
	}
	return conditions
}

// unhappy reports whether a condition says that something is not as it should be.
func (c statusCondition) unhappy() bool {
	if badCondition.MatchString(c.kind) {
		return c.status == "True"
	}
	return c.status != "True" && (goodCondition.MatchString(c.kind) || failureWords.MatchString(c.reason))
}

func phaseOf(object *replay.Object) string {
	for _, key := range []string{"phase", "state", "status"} {
		if phase, ok := statusOf(object)[key].(string); ok {
			return phase
		}
	}
	return ""
}

// complaintOf says in a few stable words what a resource's status finds wrong or unfinished, or nothing.
func complaintOf(object *replay.Object) string {
	var parts []string
	for _, c := range conditionsOf(object) {
		if c.unhappy() {
			parts = append(parts, strings.TrimSpace(c.kind+"="+c.status+" "+c.reason))
		}
	}
	if phase := phaseOf(object); waitingPhase.MatchString(phase) || failureWords.MatchString(phase) {
		parts = append(parts, phase)
	}
	if len(parts) == 0 && reportsFailure(object) {
		return "an error"
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

// reportsFailure reports whether a resource's status tells of an error, and not merely of waiting.
func reportsFailure(object *replay.Object) bool {
	for path, values := range leavesOf(replay.Ref{}, object) {
		if !strings.HasPrefix(path, "status.") || strings.HasPrefix(path, "status.conditions[") {
			continue
		}
		if text := strings.Join(values, " "); failureWords.MatchString(text) || failureWords.MatchString(path) && strings.Contains(text, " ") {
			return true
		}
	}
	return slices.ContainsFunc(conditionsOf(object), func(c statusCondition) bool {
		return c.unhappy() && failureWords.MatchString(c.kind+" "+c.reason+" "+c.message)
	})
}

// hasFinished reports whether a resource has run its course, as a backup does, so that changing it does nothing.
func hasFinished(object *replay.Object) bool {
	return finalPhase.MatchString(phaseOf(object)) || slices.ContainsFunc(conditionsOf(object), func(c statusCondition) bool {
		return c.status == "True" && finalPhase.MatchString(c.kind)
	})
}

// warnedAbout reports whether a controller has recorded a warning Event about an object since a Seq.
func warnedAbout(events reads.Events, since int, ref replay.Ref) bool {
	for seq := since + 1; events(seq) != nil; seq++ {
		for _, change := range events(seq).Changes {
			if !kinds.IsEvents(change.Ref.Resource) || !events(seq).Hosted() {
				continue
			}
			fields := change.Object.Fields()
			about, _ := fields["involvedObject"].(map[string]any)
			if fields["type"] == corev1.EventTypeWarning && about["name"] == ref.Name && about["kind"] == ref.Kind {
				return true
			}
		}
	}
	return false
}
