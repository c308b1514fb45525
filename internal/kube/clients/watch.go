package clients

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

func (f *format) watch(ctx context.Context, stream apiserver.Stream) *reply {
	contentType := f.MediaType
	if !f.EncodesAsText {
		contentType += ";stream=watch"
	}
	rep := newReply(http.StatusOK, contentType, nil)
	rep.stream = &watchBody{ctx: ctx, stream: stream, format: f}
	return rep
}

// watchBody asks the stream for an event only when the reader has used up the last one.
type watchBody struct {
	ctx    context.Context
	stream apiserver.Stream
	format *format
	unread []byte
	closed atomic.Bool
	// sentColumns is set once a Table has gone out: later ones leave their columns out.
	sentColumns bool
}

func (w *watchBody) Read(p []byte) (int, error) {
	if len(w.unread) == 0 {
		event, ok := w.stream.Next(w.ctx)
		if !ok {
			if err := w.ctx.Err(); err != nil && !w.closed.Load() {
				return 0, err
			}
			return 0, io.EOF
		}
		var err error
		if w.unread, err = w.frame(event); err != nil {
			return 0, err
		}
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *watchBody) Close() error {
	w.closed.Store(true)
	w.stream.Stop()
	return nil
}

func (w *watchBody) frame(event watch.Event) ([]byte, error) {
	obj, refusal := w.format.shape(event.Object)
	if refusal != nil {
		return nil, refusal
	}
	if table, ok := obj.(*metav1.Table); ok {
		if w.sentColumns {
			table.ColumnDefinitions = nil
		}
		w.sentColumns = true
	}
	raw, err := w.format.encode(obj)
	if err != nil {
		return nil, err
	}
	if w.format.EncodesAsText {
		frame := append(make([]byte, 0, len(raw)+32), `{"type":"`+event.Type+`","object":`...)
		return append(append(frame, bytes.TrimSpace(raw)...), "}\n"...), nil
	}
	message := metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: raw}}
	const lengthPrefix = 4
	size := message.Size()
	frame := make([]byte, lengthPrefix+size)
	binary.BigEndian.PutUint32(frame, uint32(size))
	_, err = message.MarshalToSizedBuffer(frame[lengthPrefix:])
	return frame, err
}
