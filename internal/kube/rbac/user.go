package rbac

import (
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// User is who makes a request.
type User struct {
	user.DefaultInfo
	// Roles are held without a binding. Each is a Role's NAMESPACE/NAME, or a name alone,
	// which stands for the ClusterRole and for the Roles that have it.
	Roles []string
	// Unbound keeps every binding but the default ones from applying.
	Unbound bool
	// Taken, if not nil, collects the actions that the user was allowed.
	Taken map[Action]bool
}

// Admin may do anything.
var Admin = &User{DefaultInfo: user.DefaultInfo{
	Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}}

// ServiceAccount returns the user that an account's token stands for.
func ServiceAccount(namespace, name string) *User {
	return &User{DefaultInfo: user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(namespace, name),
		Groups: append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated),
	}}
}

// UserOf is the reverse of [User.Info].
func UserOf(info authenticationv1.UserInfo) *User {
	u := &User{DefaultInfo: user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups}}
	if len(info.Extra) > 0 {
		u.Extra = map[string][]string{}
	}
	for key, values := range info.Extra {
		u.Extra[key] = values
	}
	return u
}

// Info returns the user as reviews show it.
func (u *User) Info() authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{Username: u.Name, UID: u.UID, Groups: u.Groups}
	if len(u.Extra) > 0 {
		info.Extra = map[string]authenticationv1.ExtraValue{}
	}
	for key, values := range u.Extra {
		info.Extra[key] = values
	}
	return info
}

// Privileged reports whether the user is above RBAC.
func (u *User) Privileged() bool {
	return u == Admin || slices.Contains(u.Groups, user.SystemPrivilegedGroup)
}

// is reports whether a subject of a binding in the namespace means this user.
func (u *User) is(subject rbacv1.Subject, namespace string) bool {
	switch subject.Kind {
	case rbacv1.UserKind:
		return subject.Name == u.Name
	case rbacv1.GroupKind:
		return slices.Contains(u.Groups, subject.Name)
	}
	if subject.Namespace != "" {
		namespace = subject.Namespace
	}
	return namespace != "" && serviceaccount.MatchesUsername(namespace, subject.Name, u.Name)
}

// Impersonate returns the user that impersonation headers ask for, and what the asker must be allowed.
func Impersonate(as authenticationv1.UserInfo) (*User, []Action) {
	const verb, group = "impersonate", authenticationv1.GroupName
	u := UserOf(as)
	needs := []Action{{Verb: verb, Resource: "users", Name: u.Name}}
	if namespace, name, err := serviceaccount.SplitUsername(u.Name); err == nil {
		needs[0] = Action{Verb: verb, Resource: "serviceaccounts", Namespace: namespace, Name: name}
		if len(u.Groups) == 0 {
			u.Groups = serviceaccount.MakeGroupNames(namespace)
		}
	}
	for _, name := range as.Groups {
		needs = append(needs, Action{Verb: verb, Resource: "groups", Name: name})
	}
	for _, key := range slices.Sorted(maps.Keys(as.Extra)) {
		for _, value := range as.Extra[key] {
			needs = append(needs, Action{Verb: verb, Group: group, Resource: "userextras", Subresource: key, Name: value})
		}
	}
	if as.UID != "" {
		needs = append(needs, Action{Verb: verb, Group: group, Resource: "uids", Name: as.UID})
	}
	implied := user.AllAuthenticated
	if u.Name == user.Anonymous {
		implied = user.AllUnauthenticated
	}
	if !slices.Contains(u.Groups, implied) && !slices.Contains(u.Groups, user.AllUnauthenticated) {
		u.Groups = append(slices.Clone(u.Groups), implied)
	}
	return u, needs
}
