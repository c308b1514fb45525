package lint

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/kubelet"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// history answers questions about all that a run ever had. Each answer is a problem, or "".
type history struct{ events []*replay.Event }

// collect gives, in order, the different texts that events have.
func (h *history) collect(of func(*replay.Event) string) []string {
	seen := map[string]bool{}
	for _, event := range h.events {
		seen[of(event)] = true
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

// called is collect for calls.
func (h *history) called(of func(*replay.Call) string) []string {
	return h.collect(func(e *replay.Event) string {
		if e.Call == nil {
			return ""
		}
		return of(e.Call)
	})
}

func verbOf(call *replay.Call) string     { return call.Verb }
func resourceOf(call *replay.Call) string { return call.Ref.Resource }

// versions yields every version of every object of a resource.
func (h *history) versions(resource string) iter.Seq[replay.Change] {
	return func(yield func(replay.Change) bool) {
		for _, event := range h.events {
			for _, change := range event.Changes {
				if change.Ref.Resource == resource && !yield(change) {
					return
				}
			}
		}
	}
}

func (h *history) names(resource string) []string {
	seen := map[string]bool{}
	for change := range h.versions(resource) {
		seen[change.Ref.Name] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func (h *history) missingNamespace(name string) string {
	existed := h.names("namespaces")
	if slices.Contains(existed, name) {
		return ""
	}
	return fmt.Sprintf("the namespace %q never existed, so nothing could be in it; %s", name, words.Suggest(name, existed))
}

// misspeltName is silent about a name that is merely never used, since that may be the very point.
func (h *history) misspeltName(kind *kinds.Kind, name string) string {
	if meant := misspelt(name, h.names(kind.Resource)); meant != "" {
		return fmt.Sprintf("no %s was ever named %q; try %q", kind.GVK.Kind, name, meant)
	}
	return ""
}

// elsewhere finds a namespace that was left out: default never had such an object, and another namespace did.
func (h *history) elsewhere(kind *kinds.Kind, name string, selector labels.Selector) string {
	var other replay.Ref
	for change := range h.versions(kind.Resource) {
		switch ref := change.Ref; {
		case name != "" && ref.Name != name || !selector.Matches(labels.Set(change.Object.Meta().GetLabels())):
		case ref.Namespace == corev1.NamespaceDefault:
			return ""
		case other.Name == "":
			other = ref
		}
	}
	if other.Name == "" {
		return ""
	}
	return fmt.Sprintf("it looks in the namespace default, which never had such an object, "+
		"while %s was in %q; name the namespace", other, other.Namespace)
}

// misspeltLabel finds a key or a value of a selector that no object had, though some had nearly that.
func (h *history) misspeltLabel(kind *kinds.Kind, selector labels.Selector) string {
	values := map[string]map[string]bool{}
	for change := range h.versions(kind.Resource) {
		for key, value := range change.Object.Meta().GetLabels() {
			if values[key] == nil {
				values[key] = map[string]bool{}
			}
			values[key][value] = true
		}
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		key := requirement.Key()
		if meant := misspelt(key, slices.Sorted(maps.Keys(values))); meant != "" {
			return fmt.Sprintf("no %s ever had the label %q; try %q", kind.GVK.Kind, key, meant)
		}
		for _, value := range requirement.ValuesUnsorted() {
			if meant := misspelt(value, slices.Sorted(maps.Keys(values[key]))); meant != "" {
				return fmt.Sprintf("no %s ever had the label %s=%s; try %q", kind.GVK.Kind, key, value, meant)
			}
		}
	}
	return ""
}

// misspeltText finds a value at a path, or with asKey a key, that no object had, though some had nearly that.
func (h *history) misspeltText(kind *kinds.Kind, path []string, text string, asKey bool) string {
	seen := map[string]bool{}
	var visit func(value any, rest []string)
	visit = func(value any, rest []string) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(item, rest)
			}
		case map[string]any:
			if len(rest) > 0 {
				visit(value[rest[0]], rest[1:])
			} else if asKey {
				for key := range value {
					seen[key] = true
				}
			}
		case string:
			if len(rest) == 0 && !asKey && kind.Resource != "secrets" {
				seen[value] = true
			}
		}
	}
	for change := range h.versions(kind.Resource) {
		if visit(change.Object.Fields(), path); seen[text] {
			return ""
		}
	}
	if meant := misspelt(text, slices.Sorted(maps.Keys(seen))); meant != "" {
		return fmt.Sprintf("no %s ever had %q in %s; try %q", kind.GVK.Kind, text, strings.Join(path, "."), meant)
	}
	return ""
}

// unusedRule finds a rule for pods that the kubelet never had cause to follow.
func (h *history) unusedRule(sc *scenarios.Scenario, index int) string {
	rule, followed := sc.Pods[index], kubelet.Precedence(sc.Pods, sc.Version >= 2)
	shadow, images, inits := -1, map[string]bool{}, map[string]bool{}
	for change := range h.versions("pods") {
		pod, err := replay.As[corev1.Pod](change.Object)
		if err != nil {
			return ""
		}
		if shadow = max(shadow, followed(pod, index)); shadow == index {
			return ""
		}
		for _, container := range pod.Spec.InitContainers {
			images[container.Image], inits[container.Name] = true, true
		}
		for _, container := range pod.Spec.Containers {
			images[container.Image] = true
		}
	}
	var why string
	selector, _ := labels.Parse(rule.Selector)
	switch {
	case shadow >= 0:
		return fmt.Sprintf("it never applied, because rule %d matches its pods first; put it before that one", shadow+1)
	case len(images) == 0:
		why = "there never was one"
	case rule.Image != "" && !images[rule.Image]:
		why = fmt.Sprintf("none had the image %q; %s", rule.Image, words.Suggest(rule.Image, slices.Sorted(maps.Keys(images))))
	case rule.InitContainer != "" && !inits[rule.InitContainer]:
		why = fmt.Sprintf("none had the init container %q; %s",
			rule.InitContainer, words.Suggest(rule.InitContainer, slices.Sorted(maps.Keys(inits))))
	case rule.Namespace != "":
		why = h.missingNamespace(rule.Namespace)
	}
	all := strings.Join(strings.Fields(fmt.Sprintln(rule.Selector, rule.Image, rule.InitContainer, rule.Namespace)), " ")
	return "it matched no pod: " + cmp.Or(why, h.misspeltLabel(kinds.Builtin().Named("pods"), selector), "none had "+all)
}
