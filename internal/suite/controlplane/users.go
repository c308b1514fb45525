package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// User is whose a connection is.
type User struct {
	identity *rbac.User
	// certified is set if it has a certificate, which a real server prefers to any token.
	certified bool
}

// userOf reads a chain of certificates that the plane has signed.
func (p *Plane) userOf(chain []*x509.Certificate) *User {
	info := user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}
	if len(chain) > 0 {
		subject := chain[0].Subject
		info = user.DefaultInfo{Name: subject.CommonName, Groups: append(slices.Clone(subject.Organization), user.AllAuthenticated)}
	}
	if p.allowsAll {
		info.Groups = append(info.Groups, user.SystemPrivilegedGroup)
	}
	return &User{&rbac.User{DefaultInfo: info}, len(chain) > 0}
}

// UserOf returns whom a client's transport would show itself as, if it made a connection.
func (p *Plane) UserOf(transport http.RoundTripper) *User {
	config, err := utilnet.TLSClientConfig(transport)
	if err != nil || config == nil || config.GetClientCertificate == nil {
		return p.userOf(nil)
	}
	shown, err := config.GetClientCertificate(&tls.CertificateRequestInfo{})
	if err != nil || len(shown.Certificate) == 0 {
		return p.userOf(nil)
	}
	leaf, err := x509.ParseCertificate(shown.Certificate[0])
	if err != nil || leaf.CheckSignatureFrom(p.authority.certificate) != nil {
		return p.userOf(nil)
	}
	return p.userOf([]*x509.Certificate{leaf})
}

// Backend is an API server that also judges requests for paths.
type Backend interface {
	apiserver.Backend
	clients.Authorizer
}

// At returns a backend to which every request is this user's.
func (u *User) At(backend Backend) Backend { return signed{backend, u} }

type signed struct {
	Backend
	user *User
}

func (s signed) sign(who apiserver.Credentials) apiserver.Credentials {
	if who.User = s.user.identity; s.user.certified {
		who.Token = ""
	}
	return who
}

func (s signed) Authorize(who apiserver.Credentials, action rbac.Action) *apiserver.Response {
	switch who = s.sign(who); {
	case who.Token != "" && !apiserver.IsIssuedHere(who.Token):
		return &apiserver.Response{Code: http.StatusUnauthorized, Err: apierrors.NewUnauthorized("Unauthorized")}
	case who.Token == "" && who.As == nil && who.User.Privileged():
		return nil
	}
	return s.Backend.Authorize(who, action)
}

func (s signed) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	req.Credentials = s.sign(req.Credentials)
	return s.Backend.Call(ctx, req)
}
