package engine

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// stream is an open watch. Changes wait in pending until the scheduler moves them to the inbox.
type stream struct {
	process *Process
	kind    *kinds.Kind
	watcher *apiserver.Watcher
	initial []replay.Version
	pending []delivery

	// These are guarded by the engine's mutex.
	inbox  []watch.Event
	closed bool
	filled chan struct{}
}

type delivery struct {
	event watch.Event
	// cause is the Seq of the change.
	cause  int
	sentAt time.Duration
	// checked is set once departures have had their chance to hold it.
	checked bool
}

func (e *engine) openStream(c *call, watcher *apiserver.Watcher) *stream {
	s := &stream{process: c.process, kind: c.req.Kind, watcher: watcher, filled: make(chan struct{}, 1)}
	options := c.req.List
	resumes := options.ResourceVersion != "" && options.ResourceVersion != "0" && options.SendInitialEvents == nil
	for _, event := range watcher.Initial() {
		obj, isObject := event.Object.(kinds.Object)
		switch {
		case event.Type == watch.Error:
			s.inbox, s.closed = append(s.inbox, event), true
		case resumes:
			s.pending = append(s.pending, delivery{event: event, cause: e.madeBy(event), sentAt: e.now()})
		default:
			s.inbox = append(s.inbox, event)
			if isObject && event.Type != watch.Bookmark {
				s.initial = append(s.initial, versionOf(s.kind, obj))
			}
		}
	}
	e.agenda.streams = append(e.agenda.streams, s)
	// Informers renew their watches unnoticed, so timing those out would only cost time.
	if options.TimeoutSeconds != nil && *options.TimeoutSeconds > 0 && !options.AllowWatchBookmarks {
		e.after(time.Duration(*options.TimeoutSeconds)*time.Second, func() {
			e.willWake(cause{})
			s.Stop()
		})
	}
	return s
}

// madeBy returns the Seq of the event that stored the version in a watch event.
func (e *engine) madeBy(event watch.Event) int {
	obj, ok := event.Object.(kinds.Object)
	for i := len(e.events) - 1; ok && i >= 0; i-- {
		for _, change := range e.events[i].Changes {
			if change.Object.Meta().GetResourceVersion() == obj.GetResourceVersion() {
				return i + 1
			}
		}
	}
	return 0
}

// Next implements [apiserver.Stream].
func (s *stream) Next(ctx context.Context) (watch.Event, bool) {
	for {
		if event, ok, closed := s.take(); ok || closed {
			return event, ok
		}
		select {
		case <-s.filled:
		case <-ctx.Done():
			return watch.Event{}, false
		}
	}
}

func (s *stream) take() (event watch.Event, ok, closed bool) {
	e := s.process.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(s.inbox) == 0 {
		return event, false, s.closed
	}
	e.bubble.Progress()
	event, s.inbox = s.inbox[0], s.inbox[1:]
	return event, true, false
}

// Stop implements [apiserver.Stream].
func (s *stream) Stop() { s.push(true) }

func (s *stream) push(last bool, events ...watch.Event) {
	e := s.process.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.closed {
		return
	}
	s.inbox, s.closed = append(s.inbox, events...), last
	select {
	case s.filled <- struct{}{}:
	default:
	}
}

// drop forgets what was on its way. A lag that was holding it back has then had its effect.
func (s *stream) drop() {
	if e := s.process.engine; len(s.pending) > 0 {
		e.lags(s, e.now())
	}
	s.pending = nil
}

// expire ends the watch as a server does that has lost its history.
func (s *stream) expire() {
	status := apierrors.NewResourceExpired("too old resource version").Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	s.drop()
	s.process.engine.willWake(cause{})
	s.push(true, watch.Event{Type: watch.Error, Object: &status})
}

// openStreams drops the watches that have ended, and returns the rest.
func (e *engine) openStreams() []*stream {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.agenda.streams = slices.DeleteFunc(e.agenda.streams, func(s *stream) bool { return s.closed || s.process.dead.Load() })
	return e.agenda.streams
}

// publish queues a change on each watch that it concerns.
func (e *engine) publish(change apiserver.Change, seq int) {
	for _, s := range e.agenda.streams {
		if event, ok := s.watcher.Translate(change); ok {
			travel := e.travelTime(change)
			if travel > 0 {
				e.after(travel, func() {})
			}
			s.pending = append(s.pending, delivery{event: event, cause: seq, sentAt: e.now() + travel})
		}
	}
}

// deliver passes on the oldest change that is not held back.
func (e *engine) deliver(now time.Duration) bool {
	var next *stream
	for _, s := range e.openStreams() {
		switch {
		case len(s.pending) == 0:
			if s.watcher.Ended() {
				e.willWake(cause{})
				s.Stop()
				return true
			}
		case s.pending[0].sentAt > now, e.lags(s, now):
		case next == nil || s.pending[0].cause < next.pending[0].cause:
			next = s
		}
	}
	if next == nil {
		return false
	}
	if e.holdDelivery(next) {
		return true
	}
	first := next.pending[0]
	next.pending = next.pending[1:]
	if obj, ok := first.event.Object.(kinds.Object); ok {
		e.log(&replay.Event{
			Type: replay.Delivered, Actor: next.process.Name(),
			Delivery: &replay.Delivery{Type: string(first.event.Type), Cause: first.cause},
			Seen:     []replay.Version{versionOf(next.kind, obj)},
		})
	}
	e.willWake(cause{by: replay.ByWatch, seq: first.cause})
	next.push(false, first.event)
	return true
}
