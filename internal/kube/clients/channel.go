package clients

import (
	"context"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// channelWatch gives a stream's events as a typed client would decode them.
type channelWatch struct {
	events chan watch.Event
	stream apiserver.Stream
	cancel context.CancelFunc
}

func newChannelWatch(ctx context.Context, stream apiserver.Stream, buffer int) *channelWatch {
	ctx, cancel := context.WithCancel(ctx)
	w := &channelWatch{events: make(chan watch.Event, buffer), stream: stream, cancel: cancel}
	go w.feed(ctx)
	return w
}

func (w *channelWatch) ResultChan() <-chan watch.Event { return w.events }

func (w *channelWatch) Stop() {
	w.cancel()
	w.stream.Stop()
}

func (w *channelWatch) feed(ctx context.Context) {
	defer close(w.events)
	defer w.Stop()
	for {
		event, ok := w.stream.Next(ctx)
		if !ok {
			return
		}
		select {
		case w.events <- watch.Event{Type: event.Type, Object: ownCopy(event.Object)}:
		case <-ctx.Done():
			return
		}
	}
}
