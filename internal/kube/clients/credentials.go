package clients

import (
	"net/http"
	"net/url"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// credentialsOf reads the bearer token and the impersonation headers.
func credentialsOf(header http.Header) (who apiserver.Credentials) {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		who.Token = token
	}
	as := authenticationv1.UserInfo{
		Username: header.Get(authenticationv1.ImpersonateUserHeader), UID: header.Get(authenticationv1.ImpersonateUIDHeader),
		Groups: header.Values(authenticationv1.ImpersonateGroupHeader),
	}
	for name, values := range header {
		if key, isExtra := strings.CutPrefix(name, authenticationv1.ImpersonateUserExtraHeaderPrefix); isExtra {
			key = strings.ToLower(key)
			if unescaped, err := url.PathUnescape(key); err == nil {
				key = unescaped
			}
			if as.Extra == nil {
				as.Extra = map[string]authenticationv1.ExtraValue{}
			}
			as.Extra[key] = values
		}
	}
	if as.Username != "" || as.UID != "" || len(as.Groups)+len(as.Extra) > 0 {
		who.As = new(as)
	}
	return who
}

// Authorizer is a backend that judges every HTTP request first, whatever its path.
type Authorizer interface {
	Authorize(apiserver.Credentials, rbac.Action) *apiserver.Response
}

var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api")}

// authorize refuses a request before its path is looked up or its body is read, as a real server does.
func (d httpDoor) authorize(r *http.Request) *apierrors.StatusError {
	backend, can := d.backend.(Authorizer)
	if !can {
		return nil
	}
	action := rbac.Action{Verb: strings.ToLower(r.Method), Path: r.URL.Path}
	if info, err := requestInfo.NewRequestInfo(r); err == nil && info.IsResourceRequest {
		action = rbac.Action{
			Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
			Namespace: info.Namespace, Name: info.Name,
		}
	}
	if refused := backend.Authorize(credentialsOf(r.Header), action); refused != nil {
		return refused.Err
	}
	return nil
}
