package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/reconsim/reconsim/internal/network/memconn"
	"github.com/reconsim/reconsim/replay"
)

// callerAddress is where a controller seems to call from.
var callerAddress = &net.TCPAddr{IP: net.IPv4(10, 127, 0, 1), Port: 40000}

// conn is a caller's end of a connection.
type conn struct {
	net.Conn
	network *Network
	caller  Caller
	to      *peer
	remote  net.Addr
}

func (c *conn) LocalAddr() net.Addr  { return callerAddress }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Close() error {
	c.network.mu.Lock()
	c.network.open = slices.DeleteFunc(c.network.open, func(other *conn) bool { return other == c })
	c.network.mu.Unlock()
	return c.Conn.Close()
}

// accepted is a handler's end of a connection.
type accepted struct {
	net.Conn
	local net.Addr
}

func (c accepted) LocalAddr() net.Addr  { return c.local }
func (c accepted) RemoteAddr() net.Addr { return callerAddress }

func (n *Network) locate(host string, port int) route {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.route(host, port, 0)
}

// dial connects a caller to what answers at an address. A dial that leads to HTTP is not logged, since its request is.
func (n *Network) dial(ctx context.Context, caller Caller, protocol, address string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(address) // If that fails, so does the next.
	port, err := strconv.Atoi(portText)
	if err != nil || !strings.HasPrefix(protocol, "tcp") {
		return nil, n.refuseDial(ctx, caller, protocol, address)
	}
	r := n.locate(host, port)
	var raw func(net.Conn)
	if r.failure == nil {
		var isHTTP bool
		if raw, isHTTP = n.offerOf(caller, r.to).listener(r.port); isHTTP && !caller.Crashed() && ctx.Err() == nil {
			return n.connect(caller, r, func(c net.Conn) { n.acceptHTTP(caller, r, c) }), nil
		} else if raw == nil && !isHTTP {
			r = r.failing(replay.Unanswered, "nothing answers on port %d of %s", r.port, r.to)
		}
	}
	call := &replay.Call{Service: "tcp", Verb: "dial", Effect: replay.Reads, Ref: r.ref, Subresource: portText}
	failure, _, err := caller.Exchange(ctx, call, nil, "", func() *Failure {
		if r.failure == nil && !n.stillRuns(r.to) {
			r = r.failing(refused, "%s is not running", r.to)
		}
		return r.failure
	})
	if failure != nil || err != nil {
		return nil, dialError(protocol, host, address, failure, err)
	}
	return n.connect(caller, r, func(c net.Conn) {
		defer c.Close()
		guarded(caller, func() { raw(c) })
	}), nil
}

// refuseDial logs a dial that the network has no way to answer, and returns its error.
func (n *Network) refuseDial(ctx context.Context, caller Caller, protocol, address string) error {
	service := strings.TrimRight(protocol, "46")
	call := &replay.Call{Service: service, Verb: "dial", Effect: replay.Reads, Ref: refOf("Host", name{Name: address})}
	failure, _, err := caller.Exchange(ctx, call, nil, "", func() *Failure {
		return failed(http.StatusBadGateway, replay.Unanswered,
			"nothing answers at %s, since only TCP through net.Dial or a Dialer's DialContext is simulated", address)
	})
	return dialError(protocol, "", address, failure, err)
}

func (p *peer) String() string {
	if p.pod == nil {
		return p.host
	}
	return "pod/" + p.pod.Name
}

func (n *Network) stillRuns(p *peer) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.runs(p)
}

// dialed is an address as the caller gave it.
type dialed struct{ protocol, address string }

func (d dialed) Network() string { return d.protocol }
func (d dialed) String() string  { return d.address }

// dialError returns what the operating system would have. For what nothing answers, it also says so.
func dialError(protocol, host, address string, failure *Failure, err error) error {
	cause := os.NewSyscallError("connect", syscall.ECONNREFUSED)
	switch {
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		cause = err
	case failure == nil:
	case failure.ErrStatus.Reason == noSuchHost:
		return &net.OpError{Op: "dial", Net: protocol, Err: notFound(host)}
	case failure.ErrStatus.Reason == replay.Unanswered:
		cause = fmt.Errorf("%w (reconsim: %s)", cause, failure.ErrStatus.Message)
	}
	return &net.OpError{Op: "dial", Net: protocol, Addr: dialed{protocol, address}, Err: cause}
}

func notFound(host string) error {
	return &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

func (n *Network) connect(caller Caller, r route, serve func(net.Conn)) net.Conn {
	n.mu.Lock()
	ip := r.to.host
	if r.to.pod != nil {
		ip = r.to.pod.Status.PodIP
	} else if !isAddress(ip) {
		ip = n.addressFor(ip)
	}
	n.mu.Unlock()
	addr, _ := netip.ParseAddr(ip) // A pod that was written by hand may have none.
	c := &conn{network: n, caller: caller, to: r.to}
	c.remote = net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, uint16(r.port)))
	c.Conn = memconn.Dial(func(other net.Conn) { serve(accepted{other, c.remote}) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.open = append(n.open, c)
	return c
}

// lookUp returns the addresses of a name. Only a look-up that fails is logged.
func (n *Network) lookUp(ctx context.Context, caller Caller, host string) ([]string, error) {
	n.mu.Lock()
	ips, known := n.addresses(host, 0)
	n.mu.Unlock()
	if len(ips) == 0 && host == "localhost" {
		ips = []string{"127.0.0.1"}
	}
	if len(ips) > 0 {
		return ips, nil
	}
	call := &replay.Call{Service: "dns", Verb: "lookup", Effect: replay.Reads, Ref: refOf("Host", name{Name: host})}
	_, _, err := caller.Exchange(ctx, call, nil, "", func() *Failure {
		if known {
			return failed(http.StatusNotFound, noSuchHost, "nothing has the name %s", host)
		}
		return failed(http.StatusNotFound, replay.Unanswered, "nothing answers at %s", host)
	})
	if err != nil {
		timedOut := errors.Is(err, context.DeadlineExceeded)
		return nil, &net.DNSError{UnwrapErr: err, Err: err.Error(), Name: host, IsTimeout: timedOut}
	}
	return nil, notFound(host)
}
