package clients

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"

	"golang.org/x/net/proxy"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy" //nolint:staticcheck // client-go's executor still uses it.
	"k8s.io/client-go/transport/websocket"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/network/memconn"
)

// Connector is a backend that can pass exec, log and proxy requests on to pods.
type Connector interface {
	// Connects reports whether it does so in this run.
	Connects() bool
	// WillConnect is called on the goroutine that asks for an exec, since Connect is called on another.
	WillConnect()
	// Connect answers such a request. An error means that no answer came.
	Connect(w http.ResponseWriter, r *http.Request, req *apiserver.Request) error
}

func connects(backend apiserver.Backend) bool {
	connector, ok := backend.(Connector)
	return ok && connector.Connects()
}

// passesOn reports whether a request is for the backend's Connect.
func (d httpDoor) passesOn(req *apiserver.Request) bool {
	if req.Subresource != "exec" && req.Subresource != "log" && req.Subresource != "proxy" {
		return false
	}
	return connects(d.backend) && req.Kind.Namespaced && req.Namespace != "" &&
		slices.Contains(req.Kind.Subresources, req.Subresource) &&
		slices.Contains(subresources[req.Subresource].verbs, string(req.Verb))
}

func (d httpDoor) connect(r *http.Request, req *apiserver.Request) *reply {
	return &reply{connect: func(w http.ResponseWriter) error { return d.backend.(Connector).Connect(w, r, req) }}
}

// recorded returns what a reply with connect writes.
func (rep *reply) recorded(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if err := rep.connect(recorder); err != nil {
		return nil, err
	}
	response := recorder.Result()
	response.Request = r
	return response, nil
}

// inMemory is a kind of proxy, which is the only way to give client-go's WebSocket client a connection.
const inMemory = "reconsim"

func init() {
	proxy.RegisterDialerType(inMemory, func(*url.URL, proxy.Dialer) (proxy.Dialer, error) { return doorDialer{}, nil })
}

type doorKey struct{}

// doorDialer connects to the door in a request's context.
type doorDialer struct{}

func (doorDialer) Dial(string, string) (net.Conn, error) {
	return nil, net.UnknownNetworkError(inMemory)
}

func (doorDialer) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	door := ctx.Value(doorKey{}).(httpDoor)
	return memconn.Dial(func(conn net.Conn) { memconn.ServeHTTP(conn, door) }), nil
}

// adaptUpgrades has client-go's executors, which ignore a config's transport, connect in memory.
func (d httpDoor) adaptUpgrades(base http.RoundTripper) http.RoundTripper {
	if !connects(d.backend) {
		return base
	}
	switch base := base.(type) {
	case *websocket.RoundTripper:
		base.Proxier = func(*http.Request) (*url.URL, error) { return &url.URL{Scheme: inMemory}, nil }
	case *spdy.SpdyRoundTripper:
		transport := &http.Transport{DialContext: doorDialer{}.DialContext}
		if adapted, err := spdy.NewRoundTripperWithConfig(spdy.RoundTripperConfig{UpgradeTransport: transport}); err == nil {
			*base = *adapted // The executor holds on to this very value.
		}
	default:
		return base
	}
	return upgrading{base, d}
}

type upgrading struct {
	base http.RoundTripper
	door httpDoor
}

func (u upgrading) RoundTrip(r *http.Request) (*http.Response, error) {
	u.door.backend.(Connector).WillConnect()
	r = r.Clone(context.WithValue(r.Context(), doorKey{}, u.door))
	r.URL.Scheme = "http"
	return u.base.RoundTrip(r)
}
