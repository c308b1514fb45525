package engine

import "container/heap"

// minHeap is a min-heap.
type minHeap[T any] struct {
	items  []T
	before func(a, b T) bool
}

func (p *minHeap[T]) Len() int           { return len(p.items) }
func (p *minHeap[T]) Less(i, j int) bool { return p.before(p.items[i], p.items[j]) }
func (p *minHeap[T]) Swap(i, j int)      { p.items[i], p.items[j] = p.items[j], p.items[i] }
func (p *minHeap[T]) Push(item any)      { p.items = append(p.items, item.(T)) }

func (p *minHeap[T]) Pop() any {
	var none T
	last := len(p.items) - 1
	item := p.items[last]
	p.items[last], p.items = none, p.items[:last]
	return item
}

func (p *minHeap[T]) add(item T) { heap.Push(p, item) }
func (p *minHeap[T]) take() T    { return heap.Pop(p).(T) }

// first returns the least item that is still wanted, and drops those before it.
func (p *minHeap[T]) first(wanted func(T) bool) (T, bool) {
	for len(p.items) > 0 {
		if wanted(p.items[0]) {
			return p.items[0], true
		}
		p.take()
	}
	var none T
	return none, false
}
