package exact

import (
	"context"
	"crypto/x509"
	"net"
)

// Network takes the place of the real one for the goroutines that it claims. It is an alias
// because the patch, which cannot import this package, spells out the same type.
type Network = interface {
	// Claims reports whether the calling goroutine's dials and look-ups go to the other methods.
	Claims() bool
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// Refuse returns the error for a dial that needs a real socket, such as net.DialUDP.
	Refuse(ctx context.Context, network, address string) error
	LookUp(ctx context.Context, host string) ([]string, error)
}

// Intercept installs a network for good. Where roots returns a pool, that stands for the system's.
func Intercept(network Network, roots func() *x509.CertPool) {
	if dialer, ok := any(new(net.Dialer)).(interface{ ReconsimIntercept(Network) }); ok {
		dialer.ReconsimIntercept(network)
	}
	if pool, ok := any(new(x509.CertPool)).(interface{ ReconsimRoots(func() *x509.CertPool) }); ok {
		pool.ReconsimRoots(roots)
	}
}
