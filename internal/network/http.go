package network

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/network/memconn"
	"github.com/reconsim/reconsim/replay"
)

const (
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake = 0x16
	maxBody      = 64 << 20
)

var errDropped = errors.New("the connection was reset")

// peeked is a connection whose first bytes have been looked at.
type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (c peeked) Read(p []byte) (int, error) { return c.reader.Read(p) }

// acceptHTTP serves a connection in the clear or over TLS, as the caller begins it.
func (n *Network) acceptHTTP(caller Caller, to route, conn net.Conn) {
	reader := bufio.NewReader(conn)
	conn = peeked{conn, reader}
	if first, err := reader.Peek(1); err == nil && first[0] == tlsHandshake {
		conn = tls.Server(conn, n.tlsConfig(to.to))
	}
	memconn.ServeHTTP(conn, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n.serveHTTP(caller, to, w, r) != nil {
			panic(http.ErrAbortHandler)
		}
	}))
}

// serveHTTP makes a request a call of the run. It returns an error if the caller is to get no reply.
func (n *Network) serveHTTP(caller Caller, to route, w http.ResponseWriter, r *http.Request) error {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody)); err != nil {
			return err
		}
	}
	call := &replay.Call{
		Service: "http", Verb: strings.ToLower(r.Method), Effect: replay.Updates, Ref: to.ref,
		Subresource: n.conceal(r.URL.Path),
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
		call.Effect = replay.Reads
	}
	// The reply is kept back until faults have had their way with it.
	reply, replied := httptest.NewRecorder(), false
	failure, own, err := caller.Exchange(r.Context(), call, nil, r.URL.RawQuery+" "+string(body), func() *Failure {
		if !n.stillRuns(to.to) {
			return failed(http.StatusBadGateway, refused, "%s is not running", to.to)
		}
		handler := n.offerOf(caller, to.to).handler(to.port, r)
		if handler == nil {
			http.NotFound(reply, r)
			replied = true
			return failed(http.StatusNotFound, replay.Unanswered, "%s has no answer for %s %s", to.to, r.Method, call.Subresource)
		}
		recorded := n.records.expect(to.ref.Name, r)
		served := r.Clone(r.Context())
		served.Body = io.NopCloser(bytes.NewReader(body))
		if replied = guarded(caller, func() { handler.ServeHTTP(reply, served) }); !replied {
			return failed(http.StatusBadGateway, refused, "%s", errDropped)
		}
		if to.ref.Resource == "host" { // A pod's records go with it.
			call.Records = recorded(reply)
		}
		if reply.Code >= http.StatusBadRequest {
			return failed(reply.Code, "", "%s", http.StatusText(reply.Code))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case own && !replied:
		return errDropped
	case !own:
		setRetryAfter(w, failure)
		http.Error(w, "injected fault", int(failure.ErrStatus.Code))
		return nil
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // It fails only if the caller has gone.
	return nil
}

func setRetryAfter(w http.ResponseWriter, failure *Failure) {
	if details := failure.ErrStatus.Details; details != nil && details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(details.RetryAfterSeconds)))
	}
}
