package scaffold

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// choose returns a sample for each kind that has one, each after the Secrets and the like that it names.
func (p *sampler) choose() []*sample {
	chosen := slices.Clone(p.given)
	var taken []object
	for _, m := range chosen {
		taken = append(taken, m.Source.objects...)
	}
	isFree := func(m *sample) bool {
		return !m.refused && !m.repeats(p.installed) && !m.repeats(taken)
	}
	take := func(m *sample) { chosen, taken = append(chosen, m), append(taken, m.Source.objects...) }
	for _, kind := range p.kinds {
		free := slices.DeleteFunc(slices.Clone(p.candidates[kind]), func(m *sample) bool { return !isFree(m) })
		if len(free) == 0 || slices.ContainsFunc(taken, func(o object) bool { return kindOf(o) == kind }) {
			continue
		}
		// A backup of the cluster that is there does more than one of a cluster that is not.
		m := best(free, func(m *sample) int { return points(1, m.names(taken)) - points(2, p.repeatsKind(m, taken)) })[0]
		isNear := func(supply *sample) int {
			return points(1, strings.HasPrefix(supply.Source.Path, filepath.Dir(m.Source.Path)))
		}
		for _, supply := range slices.SortedStableFunc(slices.Values(p.supplies), func(a, b *sample) int { return isNear(b) - isNear(a) }) {
			if m.names(supply.Source.objects) && isFree(supply) && !m.repeats(supply.Source.objects) {
				take(supply)
			}
		}
		take(m)
	}
	return chosen
}

// repeatsKind reports whether a sample has a custom resource of a kind that the objects have already.
func (p *sampler) repeatsKind(m *sample, objects []object) bool {
	return slices.ContainsFunc(m.Source.objects, func(o object) bool {
		return p.customKind(o) != nil && slices.ContainsFunc(objects, func(other object) bool { return kindOf(other) == kindOf(o) })
	})
}

// repeats reports whether a sample would replace one of the objects.
func (m *sample) repeats(objects []object) bool {
	return slices.ContainsFunc(m.Source.objects, func(o object) bool {
		return slices.ContainsFunc(objects, func(other object) bool { return nameOf(other) == nameOf(o) })
	})
}

// names reports whether a sample has, as a value, the name of one of the objects in its namespace.
func (m *sample) names(objects []object) bool {
	for _, own := range m.Source.objects {
		for _, text := range textsOf(own) {
			if slices.ContainsFunc(objects, func(o object) bool { return o.GetName() == text && namespaceOf(o) == namespaceOf(own) }) {
				return true
			}
		}
	}
	return false
}

func namespaceOf(o object) string { return cmp.Or(o.GetNamespace(), metav1.NamespaceDefault) }

func (p *sampler) kindsWithout(chosen []*sample) (names []string) {
	for _, kind := range p.kinds {
		if len(p.given) == 0 && !slices.ContainsFunc(chosen, func(m *sample) bool {
			return slices.ContainsFunc(m.Source.objects, func(o object) bool { return kindOf(o) == kind })
		}) {
			names = append(names, kind.Kind)
		}
	}
	return names
}

// textsOf yields each string in an object's spec, with the key that it is under.
func textsOf(o object) iter.Seq2[string, string] {
	return func(yield func(key, text string) bool) {
		isWanted := true
		walk("spec", o.Object["spec"], func(key string, value any) {
			if text, isText := value.(string); isText && isWanted {
				isWanted = yield(key, text)
			}
		})
	}
}

// walk visits a value and each one inside it, with the key that it is under.
func walk(key string, value any, visit func(key string, value any)) {
	visit(key, value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(key, item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(key, value[key], visit)
		}
	}
}
