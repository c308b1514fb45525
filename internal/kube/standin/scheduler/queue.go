package scheduler

import "cmp"

// ticket is a pod's place in the queue.
type ticket struct {
	key      string
	priority int32
	arrival  int
	// social is set if the arrival of another pod can make room for this one.
	social bool
}

// queue is a heap of tickets: the highest priority first, then the earliest arrival.
type queue []ticket

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)   { *q = append(*q, t.(ticket)) }

func (q queue) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[j].priority, q[i].priority), cmp.Compare(q[i].arrival, q[j].arrival)) < 0
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
