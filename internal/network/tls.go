package network

import (
	"cmp"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// signingKey signs all the network's own certificates. It is no secret: only a run's goroutines trust it,
// and they reach nothing real.
var signingKey = sync.OnceValue(func() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) })

func template(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
}

var authority = sync.OnceValue(func() *x509.Certificate {
	own := template("reconsim's network")
	own.IsCA, own.BasicConstraintsValid, own.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(nil, own, own, signingKey().Public(), signingKey())
	utilruntime.Must(err)
	own, err = x509.ParseCertificate(der)
	utilruntime.Must(err)
	return own
})

// roots returns what stands for the system's roots in a run.
func roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(authority())
	return pool
}

// tlsConfig has a pod show the certificate that it mounts. Any other peer shows one for the name that is asked for.
func (n *Network) tlsConfig(p *peer) *tls.Config {
	config := &tls.Config{
		Certificates: n.mounted(p.pod), ClientAuth: tls.RequestClientCert, SessionTicketsDisabled: true,
		Rand: rand.NewChaCha8([32]byte{}), // The usual source is the caller's, whose passwords come from it.
	}
	if len(config.Certificates) == 0 {
		config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			leaf := template(p.String())
			leaf.DNSNames = []string{cmp.Or(hello.ServerName, "localhost")}
			if local, ok := hello.Conn.LocalAddr().(*net.TCPAddr); ok && local.IP != nil {
				leaf.IPAddresses = append(n.serviceAddresses(), local.IP)
			}
			der, err := x509.CreateCertificate(nil, leaf, authority(), signingKey().Public(), signingKey())
			return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: signingKey()}, err
		}
	}
	return config
}

// serviceAddresses returns those that a pod may have been reached by. A client does not send the one that it used.
func (n *Network) serviceAddresses() (ips []net.IP) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range actor.Sorted(n.serviceAt) {
		if ip := net.ParseIP(address); ip != nil {
			ips = append(ips, ip)
		}
	}
	return ips
}

// mounted returns the pairs NAME.crt and NAME.key in a pod's Secret volumes, but for authorities' own.
func (n *Network) mounted(pod *corev1.Pod) (pairs []tls.Certificate) {
	if pod == nil {
		return nil
	}
	for _, secret := range n.secretsOf(pod) {
		for _, file := range actor.Sorted(secret.Data) {
			base, isCertificate := strings.CutSuffix(file, ".crt")
			if !isCertificate {
				continue
			}
			pair, err := tls.X509KeyPair(secret.Data[file], secret.Data[base+".key"])
			if err == nil && base != "ca" {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func (n *Network) secretsOf(pod *corev1.Pod) (secrets []*corev1.Secret) {
	n.mu.Lock()
	defer n.mu.Unlock()
	add := func(secret string) {
		if found := n.secrets[name{Namespace: pod.Namespace, Name: secret}]; found != nil {
			secrets = append(secrets, found)
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			add(volume.Secret.SecretName)
		} else if volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					add(source.Secret.Name)
				}
			}
		}
	}
	return secrets
}
