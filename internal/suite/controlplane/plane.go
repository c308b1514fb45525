// Package controlplane stands in for the kube-apiserver and etcd that envtest starts: a simulated API server behind
// a loopback listener, which knows its users by their certificates.
package controlplane

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Loopback is the only address that is listened on.
const Loopback = "127.0.0.1"

// Plane is one environment's control plane. As its [envtest.Authn], it makes envtest's own AddUser work.
type Plane struct {
	Settings
	authority *authority
	cluster   Cluster
	server    *http.Server
	address   string
	// scratch holds the kubeconfigs that envtest writes for kubectl.
	scratch string
}

// Cluster is what a plane serves.
type Cluster interface {
	// Listen calls [Plane.Serve] from where a goroutine may wait for sockets.
	Listen(*Plane, net.Listener)
	// Handler answers a user's requests from real connections.
	Handler(*User) http.Handler
	// Connect may give a user's config a shorter way to the cluster.
	Connect(*rest.Config)
	Stop() error
}

// Of returns the plane that was started for an environment, or nil.
func Of(env *envtest.Environment) *Plane {
	plane, _ := env.ControlPlane.GetAPIServer().Authn.(*Plane)
	return plane
}

// Start serves a cluster, and fills in what the environment says of its servers. If it cannot, it stops the cluster.
//
//nolint:staticcheck // Suites still set and read SecurePort.
func Start(env *envtest.Environment, settings Settings, cluster Cluster) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, cluster.Stop())
		}
	}()
	api := env.ControlPlane.GetAPIServer()
	p := &Plane{Settings: settings, cluster: cluster}
	if p.authority, err = newAuthority(); err != nil {
		return err
	}
	serving, err := p.authority.servingCertificate()
	if err != nil {
		return err
	}
	port := cmp.Or(api.Port, strconv.Itoa(api.SecurePort))
	if previous := Of(env); previous != nil && api.CertDir == previous.scratch {
		api.CertDir = ""
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(Loopback, port))
	if err != nil {
		return err
	}
	if api.CertDir == "" {
		if p.scratch, err = os.MkdirTemp("", "reconsim-envtest-"); err != nil {
			return errors.Join(err, listener.Close())
		}
		api.CertDir = p.scratch
	}
	api.SecurePort = listener.Addr().(*net.TCPAddr).Port
	api.Address, api.Port = Loopback, strconv.Itoa(api.SecurePort)
	api.CA, api.Authn = p.authority.pem, p
	env.ControlPlane.KubectlPath = cmp.Or(env.ControlPlane.KubectlPath, findKubectl(env.BinaryAssetsDirectory))

	p.server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			cluster.Handler(p.userOf(r.TLS.PeerCertificates)).ServeHTTP(w, r)
		}),
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{serving},
			ClientAuth:   tls.VerifyClientCertIfGiven, ClientCAs: p.authority.pool(),
		},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // A client that hangs up is told nothing new by it.
	}
	p.address = listener.Addr().String()
	cluster.Listen(p, listener)
	return nil
}

// Serve answers real connections until the plane is closed. Without keepAlive each carries one request.
func (p *Plane) Serve(listener net.Listener, keepAlive bool) {
	p.server.Protocols = &http.Protocols{}
	p.server.Protocols.SetHTTP1(true)
	p.server.Protocols.SetHTTP2(keepAlive)
	p.server.SetKeepAlivesEnabled(keepAlive)
	go p.server.ServeTLS(listener, "", "") //nolint:errcheck // It ends with Close, and clients report any other end.
}

// Serves reports whether a config names this plane, which may be nil.
func (p *Plane) Serves(config *rest.Config) bool {
	address, _, err := rest.DefaultServerUrlFor(config)
	return p != nil && err == nil && address.Host == p.address
}

// findKubectl looks where envtest does, and then on the PATH, since there need be no folder of binaries.
func findKubectl(assets string) string {
	places := []string{os.Getenv("TEST_ASSET_KUBECTL")}
	for _, folder := range []string{os.Getenv("KUBEBUILDER_ASSETS"), assets} {
		if folder != "" {
			places = append(places, filepath.Join(folder, "kubectl"))
		}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path
		}
	}
	return "kubectl"
}

// Cluster returns what the plane serves.
func (p *Plane) Cluster() Cluster { return p.cluster }

// Configure implements [envtest.Authn].
func (p *Plane) Configure(string, *envtest.Arguments) error { return nil }

// Start implements [envtest.Authn].
func (p *Plane) Start() error { return nil }

// AddUser implements [envtest.Authn].
func (p *Plane) AddUser(user envtest.User, base *rest.Config) (*rest.Config, error) {
	config := rest.CopyConfig(base)
	var err error
	if config.CertData, config.KeyData, err = p.authority.clientCertificate(user); err != nil {
		return nil, fmt.Errorf("making a certificate for %s: %w", user.Name, err)
	}
	p.cluster.Connect(config)
	return config, nil
}

// Stop ends the cluster. It may be called more than once.
func (p *Plane) Stop() error { return p.cluster.Stop() }

// Close ends the plane's connections and removes its files. It is for the cluster to call, whose plane is nil
// if it was never served.
func (p *Plane) Close() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.server.Close(), os.RemoveAll(p.scratch))
}
