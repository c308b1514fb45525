package probe

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

var errDialed, errRefused = errors.New("dialed"), errors.New("refused")

type fakeNetwork struct{ atomic.Bool }

func (n *fakeNetwork) Claims() bool { return n.Load() }

func (*fakeNetwork) Dial(context.Context, string, string) (net.Conn, error) { return nil, errDialed }
func (*fakeNetwork) Refuse(context.Context, string, string) error           { return errRefused }
func (*fakeNetwork) LookUp(context.Context, string) ([]string, error) {
	return []string{"127.0.0.9"}, nil
}

func TestAClaimedGoroutineOpensNoSocket(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:1")
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	address, network, pool := server.Listener.Addr().(*net.TCPAddr), &fakeNetwork{}, x509.NewCertPool()
	pool.AddCert(server.Certificate())
	exact.Intercept(network, func() *x509.CertPool { return map[bool]*x509.CertPool{true: pool}[network.Claims()] })
	request := httptest.NewRequest(http.MethodGet, "http://web.invalid", nil)

	for _, claimed := range []bool{true, false} {
		network.Store(claimed)
		for name, try := range map[string]func() bool{
			"Dial":    func() bool { return fails(errDialed)(net.Dial("tcp", address.String())) },
			"DialTCP": func() bool { return fails(errRefused)(net.DialTCP("tcp", nil, address)) },
			"DialUDP": func() bool { return fails(errRefused)(net.DialUDP("udp", nil, (*net.UDPAddr)(address))) },
			"LookupHost": func() bool {
				addrs, err := net.LookupHost("localhost")
				return err == nil && addrs[0] == "127.0.0.9"
			},
			"LookupIP": func() bool {
				addrs, err := net.LookupIP("localhost")
				return err == nil && addrs[0].String() == "127.0.0.9"
			},
			"proxy": func() bool {
				proxy, err := http.ProxyFromEnvironment(request)
				return proxy == nil && err == nil
			},
			"roots": func() bool {
				_, err := server.Certificate().Verify(x509.VerifyOptions{})
				return err == nil
			},
		} {
			if intercepted := try(); intercepted != claimed {
				t.Errorf("%s: intercepted is %t while claimed is %t", name, intercepted, claimed)
			}
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatalf("listening while claimed is %t: %v", claimed, err)
		}
		listener.Close()
	}
}

func fails(want error) func(net.Conn, error) bool {
	return func(conn net.Conn, err error) bool {
		if err == nil {
			conn.Close()
		}
		return errors.Is(err, want)
	}
}
