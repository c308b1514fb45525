package actor

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Selector converts a stored selector. One that is absent or invalid selects nothing.
func Selector(spec *metav1.LabelSelector) labels.Selector {
	if spec != nil && len(spec.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(spec.MatchLabels)
	}
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// rarest returns labels of which whatever the selector selects has exactly one, choosing the cheapest.
func rarest(namespace string, selector labels.Selector, cost func(label) int) []label {
	requirements, selects := selector.Requirements()
	if !selects {
		return nil
	}
	best, least := []label{{namespace: namespace}}, -1
	for _, r := range requirements {
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		var choice []label
		sum := 0
		for _, value := range slices.Compact(slices.Sorted(slices.Values(r.ValuesUnsorted()))) {
			l := label{namespace, r.Key(), value}
			choice, sum = append(choice, l), sum+cost(l)
		}
		if least < 0 || sum < least {
			best, least = choice, sum
		}
	}
	return best
}

// Selectors finds, among many selectors, those that select a set of labels. Its zero value is empty.
type Selectors[T comparable] struct {
	entries map[T]*selectorEntry[T]
	byLabel Groups[label, *selectorEntry[T]]
	added   int
}

type selectorEntry[T comparable] struct {
	value    T
	selector labels.Selector
	filed    []label
	order    int
}

// Add files a value under a selector.
func (s *Selectors[T]) Add(value T, namespace string, selector labels.Selector) {
	if s.entries == nil {
		s.entries = map[T]*selectorEntry[T]{}
	}
	s.added++
	entry := &selectorEntry[T]{value, selector, rarest(namespace, selector, func(l label) int { return len(s.byLabel[l]) }), s.added}
	s.entries[value] = entry
	for _, l := range entry.filed {
		s.byLabel.Add(l, entry)
	}
}

// Remove undoes Add.
func (s *Selectors[T]) Remove(value T) {
	if entry := s.entries[value]; entry != nil {
		delete(s.entries, value)
		for _, l := range entry.filed {
			s.byLabel.Remove(l, entry)
		}
	}
}

// Selecting returns the values whose selectors select the labels, in the order that they were added.
func (s *Selectors[T]) Selecting(namespace string, set map[string]string) []T {
	if len(s.entries) == 0 {
		return nil
	}
	var found []T
	eachLabel(namespace, set, func(l label) {
		for entry := range s.byLabel[l] {
			if entry.selector.Matches(labels.Set(set)) {
				found = append(found, entry.value)
			}
		}
	})
	slices.SortFunc(found, func(a, b T) int { return s.entries[a].order - s.entries[b].order })
	return found
}
