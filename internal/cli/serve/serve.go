// Package serve offers a cluster's API on the loopback interface, for kubectl. It runs no controller or stand-in.
package serve

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/text/words"
)

const loopback = "127.0.0.1"

// Run serves the objects until ctx ends. The file kubeconfig exists only while the server is ready.
//
// If at is zero the objects are manifests, which are defaulted and validated. Otherwise they are a log's state
// at that virtual time: they are stored as they are, and the clock goes on from there.
func Run(ctx context.Context, objects []map[string]any, at time.Time, kubeconfig string, out io.Writer) error {
	if err := checkReplaceable(kubeconfig); err != nil {
		return err
	}
	notes := log.New(out, "", 0)
	token := rand.Text()
	backend, err := newBackend(objects, at, token, notes)
	if err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return err
	}
	defer listener.Close()
	address := "https://" + listener.Addr().String()
	server := &http.Server{
		Handler:           clients.Handler(backend),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{pair}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          notes,
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()

	remove, err := writeKubeconfig(kubeconfig, address, certificate, token)
	if err != nil {
		return err
	}
	defer remove()
	notes.Printf("serving %s at %s until interrupted; the kubeconfig is %s", words.Count(len(objects), "object"), address, words.Printable(kubeconfig))
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

// backend has a clock, from which tables count ages.
type backend struct {
	*apiserver.Direct
	ahead time.Duration
}

// That is what keeps out a request without a token.
var _ clients.Authorizer = (*backend)(nil)

func newBackend(objects []map[string]any, at time.Time, token string, notes *log.Logger) (*backend, error) {
	b := &backend{}
	// A fixed seed could repeat a UID that the run behind a log has used.
	server := apiserver.New(apiserver.Options{
		Now: b.Now, Seed: mathrand.Int64(), ManagedFields: true, AdminToken: token, StoreDefaultRoles: true, NoControllers: true,
	})
	var err error
	if at.IsZero() {
		_, err = server.Load(objects)
	} else {
		b.ahead = time.Until(at)
		err = server.Restore(objects)
	}
	b.Direct = apiserver.NewDirect(server)
	b.OnNotModelled = func(what string) { notes.Println("not modelled:", words.Printable(what)) }
	return b, err
}

func (b *backend) Now() time.Time { return time.Now().Add(b.ahead) }
