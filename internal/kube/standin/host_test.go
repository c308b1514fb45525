package standin_test

import (
	"container/heap"
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// host is the simplest run: a clock, a server, and turns taken in order of time.
type host struct {
	tb      testing.TB
	now     time.Time
	server  *apiserver.Server
	set     *standin.Set
	agenda  agenda
	due     map[turn]time.Time
	asked   int
	turns   int
	changed time.Time
	// watch, if set, sees each change. refuse, if set, may answer a stand-in's request instead of the server.
	watch       func(apiserver.Change)
	refuse      func(standIn string, req *apiserver.Request) *apiserver.Response
	notModelled []string
	// refused holds the server's refusals of stand-ins' requests, but for those whose message has expected in it.
	refused  []string
	expected string
}

type turn struct{ standIn, key string }

func newHost(tb testing.TB, opts standin.Options, manifests ...manifest) *host {
	tb.Helper()
	h := &host{tb: tb, now: epoch, due: map[turn]time.Time{}}
	h.set, h.server = standin.New(h, apiserver.Options{Now: h.Now, Seed: 1}, opts)
	changes, err := h.set.Load(manifests)
	if err != nil {
		tb.Fatal(err)
	}
	h.observe(changes)
	return h
}

func (h *host) Now() time.Time          { return h.now }
func (h *host) NotModelled(what string) { h.notModelled = append(h.notModelled, what) }

func (h *host) Do(standIn string, req *apiserver.Request) *apiserver.Response {
	if h.refuse != nil && standIn != "" {
		if res := h.refuse(standIn, req); res != nil {
			return res
		}
	}
	res := h.server.Do(req)
	if res.Err != nil && standIn != "" && (h.expected == "" || !strings.Contains(res.Err.Error(), h.expected)) {
		h.refused = append(h.refused, standIn+": "+res.Err.Error())
	}
	h.observe(res.Changes)
	return res
}

func (h *host) observe(changes []apiserver.Change) {
	for _, change := range changes {
		h.changed = h.now
		h.set.Observe(change)
		if h.watch != nil {
			h.watch(change)
		}
	}
}

func (h *host) Schedule(standIn, key string, at time.Time) {
	t := turn{standIn, key}
	if earlier, ok := h.due[t]; !ok || at.Before(earlier) {
		h.due[t] = at
		h.asked++
		heap.Push(&h.agenda, appointment{t, at, h.asked})
	}
}

// runUntil takes turns up to a time, which may move on as it does.
func (h *host) runUntil(end func() time.Time) {
	h.tb.Helper()
	for limit := h.now.Add(24 * time.Hour); len(h.agenda) > 0 && !h.agenda[0].at.After(end()); {
		next := heap.Pop(&h.agenda).(appointment)
		if !h.due[next.turn].Equal(next.at) {
			continue
		}
		delete(h.due, next.turn)
		if next.at.After(h.now) {
			h.now = next.at
		}
		if h.turns++; h.turns > 5_000_000 || h.now.After(limit) {
			h.tb.Fatalf("the cluster does not settle: %v is still taking turns", next.turn)
		}
		h.set.Turn(next.standIn, next.key)
	}
	h.now = end()
}

func (h *host) wait(d time.Duration) {
	end := h.now.Add(d)
	h.runUntil(func() time.Time { return end })
}

func (h *host) quietFor(d time.Duration) {
	h.changed = h.now
	h.runUntil(func() time.Time { return h.changed.Add(d) })
}

type appointment struct {
	turn
	at    time.Time
	order int
}

type agenda []appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(appointment)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
