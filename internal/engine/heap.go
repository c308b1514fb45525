package engine

import "container/heap"

// pile is a min-heap.
type pile[T any] struct {
	items  []T
	before func(a, b T) bool
}

func (p *pile[T]) Len() int           { return len(p.items) }
func (p *pile[T]) Less(i, j int) bool { return p.before(p.items[i], p.items[j]) }
func (p *pile[T]) Swap(i, j int)      { p.items[i], p.items[j] = p.items[j], p.items[i] }
func (p *pile[T]) Push(item any)      { p.items = append(p.items, item.(T)) }

func (p *pile[T]) Pop() any {
	var none T
	last := len(p.items) - 1
	item := p.items[last]
	p.items[last], p.items = none, p.items[:last]
	return item
}

func (p *pile[T]) add(item T) { heap.Push(p, item) }
func (p *pile[T]) take() T    { return heap.Pop(p).(T) }

// first returns the least item that is still wanted, and drops those before it.
func (p *pile[T]) first(wanted func(T) bool) (T, bool) {
	for len(p.items) > 0 {
		if wanted(p.items[0]) {
			return p.items[0], true
		}
		p.take()
	}
	var none T
	return none, false
}
