package suite

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
)

// Handler implements [controlplane.Cluster]. It is how kubectl, or a client made from a kubeconfig, reaches a
// cluster on virtual time.
func (c *Cluster) Handler(user *controlplane.User) http.Handler {
	return c.suite.visiting(clients.Handler(user.At(noWatches{c.api()})))
}

// StartServer calls start outside the bubble, where a server may wait for connections. Its handler still runs inside.
func (s *Suite) StartServer(server *http.Server, start func()) {
	if server.Handler == nil {
		server.Handler = http.DefaultServeMux
	}
	server.Handler = s.visiting(server.Handler)
	server.SetKeepAlivesEnabled(false) // A client inside would stop the clock for as long as it kept a connection.
	s.outside(start)
}

// visiting carries each request into the bubble whole, where it is served by a goroutine of the test.
func (s *Suite) visiting(inside http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has gone.
		}
		request := r.Clone(context.Background())
		request.Body = io.NopCloser(bytes.NewReader(body))
		response, served := httptest.NewRecorder(), make(chan bool, 1)
		s.session.Visit(func() {
			defer func() { served <- recover() == nil }()
			inside.ServeHTTP(response, request)
		})
		select {
		case <-r.Context().Done():
		case answered := <-served:
			if !answered {
				panic(http.ErrAbortHandler)
			}
			maps.Copy(w.Header(), response.Header())
			w.WriteHeader(response.Code)
			_, _ = response.Body.WriteTo(w) // It fails only if the client has gone.
		}
	})
}

// noWatches refuses to keep a visitor waiting, since the clock stands still for as long as the test waits for one.
type noWatches struct{ api }

func (n noWatches) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	if req.Verb != apiserver.Watch {
		return n.LiveAPI.Call(ctx, req)
	}
	const what = "a watch over a real connection, on virtual time; use the config that Start returns"
	n.NotModelled(what)
	refusal := apierrors.NewBadRequest("reconsim does not model " + what)
	return &apiserver.Response{Code: http.StatusBadRequest, Err: refusal}, nil
}
