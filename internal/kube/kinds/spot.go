package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// spot is the place in an object that a check is looking at, and where it reports what it finds.
// Paths are the real server's, which are not always the fields' JSON names.
type spot struct {
	errs *field.ErrorList
	path *field.Path
	// tracking is off on the first pass, so that a valid object costs no paths.
	tracking bool
}

// inspect runs a check and returns its findings.
func inspect(check func(root spot)) field.ErrorList {
	var errs field.ErrorList
	if check(spot{errs: &errs}); len(errs) == 0 {
		return nil
	}
	errs = nil
	check(spot{errs: &errs, tracking: true})
	return errs
}

func (s spot) in(name string, more ...string) spot {
	if s.tracking {
		s.path = s.path.Child(name, more...)
	}
	return s
}

func (s spot) item(i int) spot {
	if s.tracking {
		s.path = s.path.Index(i)
	}
	return s
}

func (s spot) key(key string) spot {
	if s.tracking {
		s.path = s.path.Key(key)
	}
	return s
}

func (s spot) add(errs ...*field.Error)         { *s.errs = append(*s.errs, errs...) }
func (s spot) required(detail string)           { s.add(field.Required(s.path, detail)) }
func (s spot) forbidden(detail string)          { s.add(field.Forbidden(s.path, detail)) }
func (s spot) invalid(value any, detail string) { s.add(field.Invalid(s.path, value, detail)) }
func (s spot) duplicate(value any)              { s.add(field.Duplicate(s.path, value)) }
func (s spot) notFound(value any)               { s.add(field.NotFound(s.path, value)) }

// need reports a missing value, and whether there is one.
func (s spot) need(present bool) bool {
	if !present {
		s.required("")
	}
	return present
}

func (s spot) forbidIf(broken bool, detail string) {
	if broken {
		s.forbidden(detail)
	}
}

func (s spot) maxLength(value string, limit int) {
	if len(value) > limit {
		s.add(field.TooLong(s.path, value, limit))
	}
}

func (s spot) maxItems(count, limit int) bool {
	if count > limit {
		s.add(field.TooMany(s.path, count, limit))
	}
	return count <= limit
}

// is checks the form of a value.
func (s spot) is(form format, value string) {
	for _, problem := range form(value) {
		s.invalid(value, problem)
	}
}

func (s spot) isIfSet(form format, value string) {
	if value != "" {
		s.is(form, value)
	}
}

func (s spot) isRequired(form format, value string) {
	if s.need(value != "") {
		s.is(form, value)
	}
}

func (s spot) labels(labels map[string]string) {
	if !plainLabels(labels) {
		for key, value := range sorted(s, labels) {
			s.is(qualifiedName, key)
			s.is(labelValue, value)
		}
	}
}

func (s spot) annotations(annotations map[string]string) {
	if !plainAnnotations(annotations) {
		s.add(inOrder(validation.ValidateAnnotations(annotations, s.path))...)
	}
}

func (s spot) selector(selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	s.in("matchLabels").labels(selector.MatchLabels)
	for i, term := range selector.MatchExpressions {
		s.add(metavalidation.ValidateLabelSelectorRequirement(term, metavalidation.LabelSelectorValidationOptions{}, s.in("matchExpressions").item(i).path)...)
	}
}

func (s spot) conditions(conditions []metav1.Condition) {
	s.add(metavalidation.ValidateConditions(conditions, s.path)...)
}

func (s spot) immutable(value, old any) {
	if !equality.Semantic.DeepEqual(value, old) {
		s.invalid(value, "field is immutable")
	}
}

// inOrder sorts what a library found while ranging over a map.
func inOrder(errs field.ErrorList) field.ErrorList {
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}

// sorted ranges over a map: in key order on the pass whose findings are kept.
func sorted[K cmp.Ordered, V any](s spot, m map[K]V) func(func(K, V) bool) {
	return func(yield func(K, V) bool) {
		if !s.tracking {
			maps.All(m)(yield)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

func oneOf[T ~string](at spot, value T, allowed ...T) bool {
	ok := slices.Contains(allowed, value)
	if !ok {
		at.add(field.NotSupported(at.path, value, slices.Clone(allowed)))
	}
	return ok
}

func requiredOneOf[T ~string](at spot, value T, allowed ...T) bool {
	return at.need(value != "") && oneOf(at, value, allowed...)
}

func optionalOneOf[T ~string](at spot, value *T, allowed ...T) {
	if value != nil {
		oneOf(at, *value, allowed...)
	}
}

type integer interface{ ~int32 | ~int64 }

func nonNegative[T integer](at spot, value T) {
	if value < 0 {
		at.invalid(value, "must be greater than or equal to 0")
	}
}

func nonNegativeIfSet[T integer](at spot, value *T) {
	if value != nil {
		nonNegative(at, *value)
	}
}

func positiveIfSet[T integer](at spot, value *T) {
	if value != nil && *value <= 0 {
		at.invalid(*value, "must be greater than 0")
	}
}

func between[T integer](at spot, value, low, high T) {
	if value < low || value > high {
		at.invalid(value, fmt.Sprintf("must be between %d and %d, inclusive", low, high))
	}
}

func betweenIfSet[T integer](at spot, value *T, low, high T) {
	if value != nil {
		between(at, *value, low, high)
	}
}

// repeats reports whether an earlier item of a list has the same key as item i.
func repeats[T any, K comparable](list []T, i int, key func(*T) K) bool {
	wanted := key(&list[i])
	for j := range i {
		if key(&list[j]) == wanted {
			return true
		}
	}
	return false
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// choice is one member of a union.
type choice struct {
	name string
	set  bool
}

// firstChoice returns the first member that is set, or "", and forbids each later one.
func (s spot) firstChoice(what string, choices ...choice) (first string) {
	for _, c := range choices {
		switch {
		case !c.set:
		case first == "":
			first = c.name
		default:
			s.in(c.name).forbidden("may not specify more than 1 " + what)
		}
	}
	return first
}

func (s spot) distinct(values []string) {
	for i, value := range values {
		if slices.Contains(values[:i], value) {
			s.item(i).duplicate(value)
		}
	}
}
