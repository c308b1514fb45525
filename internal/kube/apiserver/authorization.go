package apiserver

import (
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// Credentials say who makes a request. The zero value is an administrator.
type Credentials struct {
	// User is whose connection it is, if not an administrator's.
	User *rbac.User
	// Token is the bearer token, which takes the place of User if this server issued it.
	Token string
	// As is whom the caller impersonates.
	As *authenticationv1.UserInfo
}

// Missing is what [Credentials.User] would have had to hold for a request to be allowed.
type Missing struct {
	// Namespace is empty if the rules are needed at the cluster scope.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// denied is a refusal that more permissions for its user would prevent.
type denied struct {
	*apierrors.StatusError
	user *rbac.User
	Missing
}

func (d *denied) Unwrap() error { return d.StatusError }

func lacking(user *rbac.User, action rbac.Action, refusal *apierrors.StatusError) error {
	return &denied{refusal, user, Missing{action.Namespace, []rbacv1.PolicyRule{action.Rule()}}}
}

// RBAC returns the roles and bindings in force.
func (s *Server) RBAC() rbac.Policy {
	stored := s.storesDefaultRoles
	return rbac.Policy{Store: s, Implied: !stored, Unaggregated: stored && s.options.NoControllers}
}

// Authorize returns the refusal of an action that [Server.Do] is not asked to carry out, or nil.
func (s *Server) Authorize(who Credentials, action rbac.Action) *Response {
	user, err := s.identify(who)
	if err == nil {
		err = s.require(user, action)
	}
	if err == nil {
		return nil
	}
	out := &Response{}
	out.refuseTo(who, err)
	return out
}

func (r *Response) refuseTo(who Credentials, err error) {
	r.refuse(err)
	if d, ok := errors.AsType[*denied](err); ok && d.user == who.User {
		r.Missing = &d.Missing
	}
}

// identify authenticates a request, and then lets it impersonate.
func (s *Server) identify(who Credentials) (*rbac.User, error) {
	user := rbac.Admin
	if who.User != nil {
		user = who.User
	}
	// In a run there is no administrator's token, and one that a controller brings from elsewhere means nothing.
	if IsIssuedHere(who.Token) || s.options.AdminToken != "" {
		var err error
		if user, _, err = s.authenticate(who.Token, nil); err != nil {
			return nil, apierrors.NewUnauthorized("Unauthorized")
		}
	}
	if who.As == nil {
		return user, nil
	}
	if who.As.Username == "" {
		return nil, errors.New("requested groups, a UID or extras without impersonating a user")
	}
	other, needs := rbac.Impersonate(*who.As)
	for _, action := range needs {
		if err := s.require(user, action); err != nil {
			return nil, err
		}
	}
	return other, nil
}

func (s *Server) require(user *rbac.User, action rbac.Action) error {
	if allowed, reason := s.RBAC().Allows(user, action); !allowed {
		return lacking(user, action, action.Refusal(user, reason))
	}
	return nil
}

// Action returns the request in RBAC's terms.
func (r *Request) Action() rbac.Action {
	action := rbac.Action{
		Verb: string(r.Verb), Group: r.Kind.GVK.Group, Resource: r.Kind.Plural, Subresource: r.Subresource, Name: r.Name,
	}
	if r.Kind.Namespaced {
		action.Namespace = r.Namespace
	} else if r.Kind.Resource == namespaces {
		action.Namespace = r.Name // So a RoleBinding can let one read or delete its own namespace.
	}
	if (r.Verb == List || r.Verb == Watch) && r.List.FieldSelector != "" {
		if selector, err := fields.ParseSelector(r.List.FieldSelector); err == nil {
			action.Name, _ = selector.RequiresExactMatch("metadata.name")
		}
	}
	return action
}

// authorize is the check that comes before anything else is looked at.
func (c *call) authorize() (err error) {
	if c.user, err = c.identify(c.req.Credentials); err != nil || c.user.Privileged() {
		return err
	}
	action := c.req.Action()
	if list := action; ptr.Deref(c.req.List.SendInitialEvents, false) {
		list.Verb = string(List)
		c.may(list) // It counts as used, since an informer falls back on it.
	}
	return c.require(c.user, action)
}

// authorizeCreation is the further check of an update or an apply that finds no object.
func (c *call) authorizeCreation() error {
	if c.req.Verb == Create || c.user.Privileged() {
		return nil
	}
	action := c.req.Action()
	action.Verb = string(Create)
	return c.require(c.user, action)
}
