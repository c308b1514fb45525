package clients

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// channelWatch gives a stream's events as a typed client would decode them.
type channelWatch struct {
	events chan watch.Event
	stream apiserver.Stream
	cancel context.CancelFunc
	// goType is the pointer type that a custom kind's objects are decoded into.
	goType reflect.Type
}

func newChannelWatch(ctx context.Context, stream apiserver.Stream, goType reflect.Type, buffer int) *channelWatch {
	ctx, cancel := context.WithCancel(ctx)
	w := &channelWatch{events: make(chan watch.Event, buffer), stream: stream, cancel: cancel, goType: goType}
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
		event, ok = w.decode(event)
		select {
		case w.events <- event:
		case <-ctx.Done():
			return
		}
		if !ok {
			return
		}
	}
}

// decode reports false, with client-go's error event, for an object that does not fit its Go type.
func (w *channelWatch) decode(event watch.Event) (watch.Event, bool) {
	stored, custom := event.Object.(runtime.Unstructured)
	if !custom {
		return watch.Event{Type: event.Type, Object: ownCopy(event.Object)}, true
	}
	event.Object = reflect.New(w.goType.Elem()).Interface().(runtime.Object)
	if err := decodeCustom(stored, event.Object); err != nil {
		reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
		err = fmt.Errorf("unable to decode an event from the watch stream: unable to decode watch event: %w", err)
		return watch.Event{Type: watch.Error, Object: reporter.AsObject(err)}, false
	}
	return event, true
}
