package apiserver

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/rbac"
)

const (
	// issuer is kubeadm's. It is also the audience that the server itself accepts.
	issuer          = "https://kubernetes.default.svc.cluster.local"
	serviceAccounts = "serviceaccounts"
	// leeway is how long a token outlasts its expiry, or the start of its object's deletion.
	leeway = time.Minute
)

var (
	tokenEncoding = base64.RawURLEncoding
	// A token is a JWT with a real one's claims. It is signed with a hash, which needs no random key pair.
	tokenHeader     = tokenEncoding.EncodeToString([]byte(`{"alg":"HS256","kid":"reconsim"}`)) + "."
	errInvalidToken = errors.New("invalid bearer token")
)

type tokenClaims struct {
	Audiences []string `json:"aud"`
	Expires   int64    `json:"exp"`
	Issued    int64    `json:"iat"`
	Issuer    string   `json:"iss"`
	ID        string   `json:"jti"`
	Of        struct {
		Namespace string       `json:"namespace"`
		Node      *tokenObject `json:"node,omitempty"`
		Pod       *tokenObject `json:"pod,omitempty"`
		Secret    *tokenObject `json:"secret,omitempty"`
		Account   tokenObject  `json:"serviceaccount"`
	} `json:"kubernetes.io"`
	NotBefore int64  `json:"nbf"`
	Subject   string `json:"sub"`
}

type tokenObject struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

// IsIssuedHere reports whether a token has the form of those that a [Server] issues.
func IsIssuedHere(token string) bool { return strings.HasPrefix(token, tokenHeader) }

// sign is keyed by the administrator's token, so that nobody who lacks that can make one.
func (s *Server) sign(payload string) string {
	mac := hmac.New(sha256.New, []byte(s.options.AdminToken))
	mac.Write([]byte(payload))
	return tokenHeader + payload + "." + tokenEncoding.EncodeToString(mac.Sum(nil))
}

// issueToken serves serviceaccounts/token.
func (c *call) issueToken() error {
	request, ok := c.req.Body.(*authenticationv1.TokenRequest)
	if !ok {
		return badRequest("not a TokenRequest object: %T", c.req.Body)
	}
	request.SetGroupVersionKind(authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"))
	request.Spec.ExpirationSeconds = new(ptr.Deref(request.Spec.ExpirationSeconds, 3600))
	if err := c.placeInNamespace(request); err != nil {
		return err
	}
	c.trackUnstored(request)
	review := &admission{operation: admissionv1.Create, obj: request}
	if err := c.mutate(review); err != nil {
		return err
	}
	request = review.obj.(*authenticationv1.TokenRequest)
	if err := c.completeTokenRequest(request); err != nil {
		return err
	}
	if err := c.approve(review); err != nil {
		return err
	}
	now := c.now().Unix()
	claims := tokenClaims{
		Audiences: request.Spec.Audiences, Issued: now, NotBefore: now, Expires: now + *request.Spec.ExpirationSeconds,
		Issuer: issuer, ID: string(c.newUID()), Subject: serviceaccount.MakeUsername(c.key.namespace, c.key.name),
	}
	claims.Of.Namespace, claims.Of.Account = c.key.namespace, tokenObject{c.key.name, request.UID}
	if err := c.bindToken(&claims, request.Spec.BoundObjectRef); err != nil {
		return err
	}
	payload, err := json.Marshal(claims)
	request.Status = authenticationv1.TokenRequestStatus{
		Token: c.sign(tokenEncoding.EncodeToString(payload)), ExpirationTimestamp: metav1.Unix(claims.Expires, 0),
	}
	c.out.Code, c.out.Object = http.StatusCreated, request
	return err
}

func (c *call) completeTokenRequest(request *authenticationv1.TokenRequest) error {
	refuse := func(path string, value any, why string) error {
		kind := request.GroupVersionKind().GroupKind()
		return apierrors.NewInvalid(kind, "", field.ErrorList{field.Invalid(field.NewPath(path), value, why)})
	}
	if cmp.Or(request.Name, c.key.name) != c.key.name {
		return refuse("metadata.name", request.Name, "must match the service account name if specified")
	}
	account, err := c.find()
	if err != nil {
		return err
	}
	if uid := account.obj.GetUID(); cmp.Or(request.UID, uid) != uid {
		return apierrors.NewConflict(schema.GroupResource{Group: authenticationv1.GroupName, Resource: "TokenRequest"},
			c.key.name,
			fmt.Errorf("the UID in the token request (%s) does not match the UID of the service account (%s)", request.UID, uid))
	}
	request.Name, request.UID, request.CreationTimestamp = c.key.name, account.obj.GetUID(), c.now()
	if len(request.Spec.Audiences) == 0 {
		request.Spec.Audiences = []string{issuer}
	}
	switch seconds := *request.Spec.ExpirationSeconds; {
	case seconds < 600:
		return refuse("spec.expirationSeconds", seconds, "may not specify a duration less than 10 minutes")
	case seconds > 1<<32:
		return refuse("spec.expirationSeconds", seconds, "may not specify a duration larger than 2^32 seconds")
	}
	return nil
}

// bindToken ties a token's life to that of a pod, a Secret or a node.
func (c *call) bindToken(claims *tokenClaims, ref *authenticationv1.BoundObjectReference) error {
	if ref == nil {
		return nil
	}
	gvk, of := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), &claims.Of
	claim := map[string]**tokenObject{"Pod": &of.Pod, "Secret": &of.Secret, "Node": &of.Node}[gvk.Kind]
	if claim == nil || gvk.Group != "" {
		return badRequest("cannot bind token to object of type %s", gvk)
	}
	kind, namespace := c.Kinds().Named(gvk.Kind), ""
	if kind.Namespaced {
		namespace = c.key.namespace
	}
	obj := c.Get(kind.Resource, namespace, ref.Name)
	if obj == nil {
		return apierrors.NewNotFound(kind.GVR().GroupResource(), ref.Name)
	}
	if pod, isPod := obj.(*corev1.Pod); isPod && pod.Spec.ServiceAccountName != c.key.name {
		return badRequest("cannot bind token for serviceaccount %q to pod running with different serviceaccount name.",
			c.key.name)
	} else if isPod && pod.Spec.NodeName != "" {
		of.Node = &tokenObject{Name: pod.Spec.NodeName}
		if node := c.Get(nodes, "", pod.Spec.NodeName); node != nil {
			of.Node.UID = node.GetUID()
		}
	}
	if ref.UID != "" && ref.UID != obj.GetUID() {
		return apierrors.NewConflict(schema.GroupResource{Resource: gvk.Kind}, ref.Name,
			fmt.Errorf("the UID in the bound object reference "+
				"(%s) does not match the UID in record. The object might have been deleted and then recreated", ref.UID))
	}
	*claim = &tokenObject{ref.Name, obj.GetUID()}
	return nil
}

// authenticate returns a token's user, and those of the wanted audiences that it is for. The default is the server.
func (s *Server) authenticate(token string, wanted []string) (*rbac.User, []string, error) {
	if len(wanted) == 0 {
		wanted = []string{issuer}
	}
	if admin := s.options.AdminToken; admin != "" && hmac.Equal([]byte(token), []byte(admin)) &&
		slices.Contains(wanted, issuer) {
		return rbac.Admin, []string{issuer}, nil
	}
	payload, _, _ := strings.Cut(strings.TrimPrefix(token, tokenHeader), ".")
	var claims tokenClaims
	text, err := tokenEncoding.DecodeString(payload)
	if err != nil || !hmac.Equal([]byte(token), []byte(s.sign(payload))) || json.Unmarshal(text, &claims) != nil {
		return nil, nil, errInvalidToken
	}
	audiences := slices.DeleteFunc(slices.Clone(claims.Audiences),
		func(a string) bool { return !slices.Contains(wanted, a) })
	if len(audiences) == 0 {
		err = fmt.Errorf("token audiences %q is invalid for the target audiences %q", claims.Audiences, wanted)
	} else {
		err = s.checkAlive(&claims)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("[%w, %w]", errInvalidToken, err)
	}
	of := &claims.Of
	user := rbac.ServiceAccount(of.Namespace, of.Account.Name)
	user.UID = string(of.Account.UID)
	user.Extra = map[string][]string{"authentication.kubernetes.io/credential-id": {"JTI=" + claims.ID}}
	for what, obj := range map[string]*tokenObject{"pod": of.Pod, "node": of.Node} {
		if obj != nil {
			user.Extra["authentication.kubernetes.io/"+what+"-name"] = []string{obj.Name}
		}
		if obj != nil && obj.UID != "" {
			user.Extra["authentication.kubernetes.io/"+what+"-uid"] = []string{string(obj.UID)}
		}
	}
	return user, audiences, nil
}

// checkAlive makes sure that a token has not expired, and that the objects which it was issued for still exist.
func (s *Server) checkAlive(claims *tokenClaims) error {
	cutoff, of := s.options.Now().Add(-leeway), &claims.Of
	if cutoff.After(time.Unix(claims.Expires, 0)) {
		return errors.New("service account token has expired")
	}
	gone := func(resource, namespace string, bound *tokenObject) bool {
		if bound == nil {
			return false
		}
		obj := s.Get(resource, namespace, bound.Name)
		return obj == nil || obj.GetUID() != bound.UID ||
			obj.GetDeletionTimestamp() != nil && obj.GetDeletionTimestamp().Time.Before(cutoff)
	}
	if s.Get(serviceAccounts, of.Namespace, of.Account.Name) == nil {
		return apierrors.NewNotFound(corev1.Resource(serviceAccounts), of.Account.Name)
	}
	if gone(serviceAccounts, of.Namespace, &of.Account) || gone("secrets", of.Namespace, of.Secret) ||
		gone(pods, of.Namespace, of.Pod) || of.Pod == nil && gone(nodes, "", of.Node) {
		return errors.New("service account token has been invalidated")
	}
	return nil
}
