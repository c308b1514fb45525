package apiserver

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

const (
	bookmarkInterval = time.Minute
	// maxBacklog is how far a watch may fall behind before it is closed, as a real server closes a slow one.
	maxBacklog = 100_000
)

// Direct is a [Backend] that answers at once and delivers watch events as they happen.
// Set its fields before the first call, and from then on use the server only through it.
type Direct struct {
	// Slow makes a call wait out [Response.Takes].
	Slow bool
	// OnNotModelled, if set, is told of each request that needed what the simulator lacks.
	OnNotModelled func(what string)

	mu      sync.Mutex
	server  *Server
	streams []*directStream
}

// NewDirect takes over a loaded server.
func NewDirect(server *Server) *Direct {
	d := &Direct{server: server}
	if hooks := server.options.Webhooks; hooks != nil {
		server.options.Webhooks = unlocked{hooks, &d.mu}
	}
	return d
}

// unlocked lets a webhook make requests of its own.
type unlocked struct {
	Webhooks
	mu *sync.Mutex
}

func (u unlocked) Find(address WebhookAddress) []Handler {
	handlers := u.Webhooks.Find(address)
	for i, handler := range handlers {
		handlers[i].Post = func(review []byte, timeout time.Duration) ([]byte, error) {
			u.mu.Unlock()
			defer u.mu.Lock()
			return handler.Post(review, timeout)
		}
	}
	return handlers
}

// Authorize is [Server.Authorize].
func (d *Direct) Authorize(who Credentials, action rbac.Action) *Response {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.server.Authorize(who, action)
}

// Kinds returns what is served now.
func (d *Direct) Kinds() *kinds.Set { return d.server.Kinds() }

// NotModelled passes a client's report on to OnNotModelled.
func (d *Direct) NotModelled(what string) {
	if d.OnNotModelled != nil {
		d.OnNotModelled(what)
	}
}

// Call answers the request. It fails only if ctx ends.
func (d *Direct) Call(ctx context.Context, req *Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	resp := d.do(req)
	if resp.NotModelled != "" {
		d.NotModelled(resp.NotModelled)
	}
	if d.Slow && resp.Takes > 0 {
		select {
		case <-time.After(resp.Takes):
		case <-ctx.Done():
			if resp.Stream != nil {
				resp.Stream.Stop()
			}
			return nil, ctx.Err()
		}
	}
	return resp, nil
}

func (d *Direct) do(req *Request) *Response {
	d.mu.Lock()
	defer d.mu.Unlock()
	resp := d.server.Do(req)
	if len(resp.Changes) > 0 {
		for _, stream := range d.streams {
			stream.offer(resp.Changes)
		}
	}
	if w := resp.Watcher; w != nil {
		stream := &directStream{direct: d, watcher: w, owed: w.Initial(), wake: make(chan struct{}, 1), nextBookmark: time.Now().Add(bookmarkInterval)}
		if seconds := req.List.TimeoutSeconds; seconds != nil && *seconds > 0 {
			stream.deadline = time.Now().Add(time.Duration(*seconds) * time.Second)
		}
		// A conversion webhook may have let other requests in while the watch was opening.
		for _, missed := range w.table.since(w.seen) {
			stream.changes = append(stream.changes, missed.Change)
		}
		d.streams = append(d.streams, stream)
		resp.Stream = stream
	}
	return resp
}

// directStream is guarded by its Direct's mutex.
type directStream struct {
	direct  *Direct
	watcher *Watcher
	owed    []watch.Event
	changes []Change
	wake    chan struct{}
	stopped bool
	// deadline is zero if the watch has no timeout.
	deadline, nextBookmark time.Time
}

func (s *directStream) offer(changes []Change) {
	for _, change := range changes {
		if change.Kind.Resource == s.watcher.table.kind.Resource && !s.stopped {
			s.changes = append(s.changes, change)
		}
	}
	if len(s.changes) > maxBacklog {
		s.stopped, s.changes = true, nil
	}
	if len(s.changes) > 0 || s.stopped || s.watcher.Ended() {
		s.signal()
	}
}

func (s *directStream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *directStream) Next(ctx context.Context) (watch.Event, bool) {
	for ctx.Err() == nil {
		event, wait, open := s.poll()
		if !open {
			break
		}
		if event.Type != "" {
			return event, true
		}
		timer := time.NewTimer(wait)
		select {
		case <-s.wake:
		case <-timer.C:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	s.Stop()
	return watch.Event{}, false
}

// poll returns the next event or, if there is none yet, how long until a bookmark or the timeout is due.
func (s *directStream) poll() (event watch.Event, wait time.Duration, open bool) {
	s.direct.mu.Lock()
	defer s.direct.mu.Unlock()
	if !s.stopped && len(s.owed) > 0 {
		event, s.owed = s.owed[0], s.owed[1:]
		return event, 0, true
	}
	for !s.stopped && len(s.changes) > 0 {
		change := s.changes[0]
		s.changes = s.changes[1:]
		if event, ok := s.watcher.Translate(change); ok {
			return event, 0, true
		}
	}
	if s.stopped || s.watcher.Ended() {
		return event, 0, false
	}
	now := time.Now()
	timedOut := !s.deadline.IsZero() && !now.Before(s.deadline)
	if timedOut || !now.Before(s.nextBookmark) {
		s.stopped, s.nextBookmark = timedOut, now.Add(bookmarkInterval)
		s.watcher.seen = max(s.watcher.seen, s.direct.server.version)
		event, _ = s.watcher.Bookmark()
		return event, 0, true
	}
	wait = s.nextBookmark.Sub(now)
	if !s.deadline.IsZero() {
		wait = min(wait, s.deadline.Sub(now))
	}
	return event, wait, true
}

func (s *directStream) Stop() {
	s.direct.mu.Lock()
	defer s.direct.mu.Unlock()
	s.stopped = true
	s.direct.streams = slices.DeleteFunc(s.direct.streams, func(other *directStream) bool { return other == s })
	s.signal()
}
