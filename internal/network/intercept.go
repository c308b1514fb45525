package network

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/internal/runtime/exact"
)

// interception is the network of the run that is going on.
type interception struct {
	network *Network
	// caller returns nil for a goroutine outside the run.
	caller func() Caller
}

var current atomic.Pointer[interception]

// inRun returns the calling goroutine's network and controller, or nil.
func inRun() (*Network, Caller) {
	if now := current.Load(); now != nil {
		if caller := now.caller(); caller != nil {
			return now.network, caller
		}
	}
	return nil, nil
}

// Prepare must be called outside any bubble before Intercept is. Go's resolver makes channels at its
// first look-up, and those of one bubble would be fatal to the next. This look-up sends nothing.
var Prepare = sync.OnceFunc(func() {
	offline := func(context.Context, string, string) (net.Conn, error) { return nil, errNoResolver }
	_, _ = (&net.Resolver{PreferGo: true, Dial: offline}).LookupHost(context.Background(), "reconsim.invalid.")
	if !exact.Active() {
		sharedRoots()
	}
	exact.Intercept(hooks{}, func() *x509.CertPool {
		if (hooks{}).Claims() {
			return roots()
		}
		return nil
	})
})

// Intercept sends the dials of a run's goroutines to the network, until restore is called: all of them
// on the exact runtime, and on stock Go those of the default transport.
func (n *Network) Intercept(caller func() Caller) (restore func()) {
	transport, resolver := http.DefaultTransport, net.DefaultResolver
	current.Store(&interception{n, caller})
	// Clients clone the default transport, so it must have this type. Other tests may use it meanwhile.
	simulated := &http.Transport{DialContext: hooks{}.Dial, Proxy: proxyOutsideRuns, DisableKeepAlives: true}
	if !exact.Active() {
		simulated.TLSClientConfig = &tls.Config{RootCAs: sharedRoots()}
	}
	http.DefaultTransport, net.DefaultResolver = simulated, &net.Resolver{PreferGo: true, Dial: dialResolver}
	return func() {
		http.DefaultTransport, net.DefaultResolver = transport, resolver
		current.Store(nil)
	}
}

func proxyOutsideRuns(r *http.Request) (*url.URL, error) {
	if (hooks{}).Claims() {
		callsite.HandOver() // A transport calls nothing else of ours on its caller's goroutine.
		return nil, nil
	}
	return http.ProxyFromEnvironment(r)
}

// sharedRoots are the system's roots and, for a run's goroutines alone, the network's authority.
var sharedRoots = sync.OnceValue(func() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AddCertWithConstraint(authority(), func([]*x509.Certificate) error {
		if (hooks{}).Claims() {
			return nil
		}
		return errors.New("it is trusted only in a run")
	})
	return pool
})

// hooks implements [exact.Network].
type hooks struct{}

func (hooks) Claims() bool {
	n, _ := inRun()
	return n != nil
}

func (hooks) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	if n, caller := inRun(); n != nil {
		return n.dial(ctx, caller, protocol, address)
	}
	return new(net.Dialer).DialContext(ctx, protocol, address)
}

func (hooks) Refuse(ctx context.Context, protocol, address string) error {
	n, caller := inRun()
	return errors.Unwrap(n.refuseDial(ctx, caller, protocol, address)) // Package net wraps it again.
}

func (hooks) LookUp(ctx context.Context, host string) ([]string, error) {
	n, caller := inRun()
	return n.lookUp(ctx, caller, host)
}

var errNoResolver = errors.New("reconsim has no DNS server")

// dialResolver is reached on stock Go by a dial that has got past the network, and on
// the exact runtime by a look-up of anything but addresses, which finds nothing.
func dialResolver(ctx context.Context, protocol, address string) (net.Conn, error) {
	_, caller := inRun()
	switch {
	case caller == nil:
		return new(net.Dialer).DialContext(ctx, protocol, address)
	case exact.Active():
		return nil, errNoResolver
	}
	near, far := net.Pipe()
	_ = far.Close() // It cannot fail.
	return query{near, caller}, nil
}

// query is a connection to a DNS server that only learns the name.
type query struct {
	net.Conn
	caller Caller
}

func (q query) SetDeadline(time.Time) error { return nil }

func (q query) Write(message []byte) (int, error) {
	var parsed dnsmessage.Message
	if len(message) > 2 && parsed.Unpack(message[2:]) == nil && len(parsed.Questions) > 0 { // Its length comes first.
		q.caller.NotModelled("reaching " + strings.TrimSuffix(parsed.Questions[0].Name.String(), ".") +
			" with a Transport or a dialer of the controller's own, on stock Go; run it with simrun test")
	}
	return 0, errNoResolver
}
