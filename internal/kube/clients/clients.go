// Package clients connects clients to an [apiserver.Backend] in three ways: HTTP ([Transport], [Config],
// [Handler]), client-go's fake clientset ([Clientset]) and controller-runtime's fake client ([Client]).
//
// None keeps objects or hands out the backend's own. Each answers discovery, OpenAPI, version and
// health requests itself, from the backend's kinds.
package clients

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/client-go/rest"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// UserAgent is sent by clients that choose none. client-go's default holds the name of the binary,
// which would reach managedFields and make a log depend on it.
const UserAgent = "reconsim"

// host is under a reserved domain, so it names no real server.
const host = "reconsim.invalid"

// Config returns a client configuration whose transport is in memory, without a rate limit.
//
// It names no content type: clients then choose as they do in production, protobuf for built-in kinds.
func Config(backend apiserver.Backend) *rest.Config {
	return &rest.Config{
		Host:          "https://" + host,
		Transport:     Transport(backend),
		WrapTransport: httpDoor{backend}.adaptUpgrades,
		UserAgent:     UserAgent,
		QPS:           -1,
		// Only clients that build a transport of their own, as exec and port-forward do, ask for a proxy.
		Proxy: func(r *http.Request) (*url.URL, error) {
			what := "a connection of the client's own to " + r.URL.Path
			backend.NotModelled(what)
			return nil, fmt.Errorf("reconsim does not model %s", what)
		},
	}
}

// Transport serves requests on the caller's goroutine. Reading a watch's body waits for its next event.
func Transport(backend apiserver.Backend) http.RoundTripper { return httpDoor{backend} }

// Handler serves the API to real connections.
func Handler(backend apiserver.Backend) http.Handler { return httpDoor{backend} }

type httpDoor struct{ backend apiserver.Backend }

// reply is an HTTP response. It has a body or, for a watch, a stream, or else a pod has yet to write it.
type reply struct {
	code    int
	header  http.Header
	body    []byte
	stream  io.ReadCloser
	connect func(http.ResponseWriter) error
}

func newReply(code int, contentType string, body []byte) *reply {
	return &reply{code: code, header: http.Header{"Content-Type": {contentType}}, body: body}
}

func (d httpDoor) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	rep, err := d.answer(r)
	if err != nil {
		return nil, err
	}
	if rep.connect != nil {
		return rep.recorded(r)
	}
	response := &http.Response{
		Status: strconv.Itoa(rep.code) + " " + http.StatusText(rep.code), StatusCode: rep.code,
		Proto: "HTTP/2.0", ProtoMajor: 2, Header: rep.header, Request: r,
		Body: rep.stream, ContentLength: -1,
	}
	if rep.stream == nil {
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(rep.body)), int64(len(rep.body))
	}
	return response, nil
}

func (d httpDoor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rep, err := d.answer(r)
	if err != nil || rep.connect != nil && rep.connect(w) != nil {
		panic(http.ErrAbortHandler) // no answer came, so the client gets none
	} else if rep.connect != nil {
		return
	}
	maps.Copy(w.Header(), rep.header)
	w.Header().Set("Cache-Control", "no-cache, private")
	w.WriteHeader(rep.code)
	if rep.stream == nil {
		_, _ = w.Write(rep.body) // fails only if the client has gone
		return
	}
	defer rep.stream.Close()
	out := flushingWriter{w}
	if _, err := out.Write(nil); err == nil { // the client waits for the header before any event
		_, _ = io.Copy(out, rep.stream)
	}
}

type flushingWriter struct{ to http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.to.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.to).Flush()
}
