package actor

import (
	"cmp"
	"maps"
	"slices"
)

// Groups maps each key to a set. Its zero value is empty.
type Groups[K, V comparable] map[K]map[V]struct{}

// Add puts a value in a group.
func (g *Groups[K, V]) Add(key K, value V) {
	if *g == nil {
		*g = Groups[K, V]{}
	}
	group := (*g)[key]
	if group == nil {
		group = map[V]struct{}{}
		(*g)[key] = group
	}
	group[value] = struct{}{}
}

// Remove takes a value out of a group.
func (g *Groups[K, V]) Remove(key K, value V) {
	group := (*g)[key]
	delete(group, value)
	if len(group) == 0 {
		delete(*g, key)
	}
}

// Move takes a value from one group to another. The zero key stands for no group.
func (g *Groups[K, V]) Move(value V, from, to K) {
	var none K
	if from != to && from != none {
		g.Remove(from, value)
	}
	if from != to && to != none {
		g.Add(to, value)
	}
}

// Sorted returns a map's keys in order.
func Sorted[K cmp.Ordered, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// Counts is a multiset. Its zero value is empty.
type Counts[K comparable] map[K]int

// Add changes a key's count, and forgets the key at zero.
func (c *Counts[K]) Add(key K, n int) {
	if *c == nil {
		*c = Counts[K]{}
	}
	if (*c)[key] += n; (*c)[key] == 0 {
		delete(*c, key)
	}
}

// Queue is a first-in, first-out set of names. Its zero value is empty.
type Queue struct {
	order  []string
	queued map[string]bool
}

// Push adds a name unless it is waiting already.
func (q *Queue) Push(name string) {
	if q.queued[name] {
		return
	}
	if q.queued == nil {
		q.queued = map[string]bool{}
	}
	q.queued[name], q.order = true, append(q.order, name)
}

// Pop removes the first name. The queue must not be empty.
func (q *Queue) Pop() string {
	name := q.order[0]
	q.order = q.order[1:]
	delete(q.queued, name)
	return name
}

// Len returns how many names are waiting.
func (q *Queue) Len() int { return len(q.order) }
