// Package rbac decides what a user may do, from the Roles and bindings in a store, as kube-apiserver's RBAC does.
package rbac

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Action is what a request does, in the terms that rules use. It has a Resource or a Path.
type Action struct {
	Verb                         string
	Group, Resource, Subresource string
	Namespace, Name              string
	Path                         string
}

func (a Action) fullResource() string {
	if a.Subresource == "" {
		return a.Resource
	}
	return a.Resource + "/" + a.Subresource
}

// Rule returns the rule that a person would add to allow the action, which names no object.
func (a Action) Rule() rbacv1.PolicyRule {
	verbs := []string{a.Verb}
	if a.Path != "" {
		return rbacv1.PolicyRule{Verbs: verbs, NonResourceURLs: []string{a.Path}}
	}
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{a.Group}, Resources: []string{a.fullResource()}}
}

func (a Action) allowedBy(rule rbacv1.PolicyRule) bool {
	if !lists(rule.Verbs, a.Verb) {
		return false
	}
	if a.Path != "" {
		return slices.ContainsFunc(rule.NonResourceURLs, func(pattern string) bool {
			return pattern == a.Path || strings.HasSuffix(pattern, "*") &&
				strings.HasPrefix(a.Path, strings.TrimRight(pattern, "*"))
		})
	}
	// A rule can name one subresource of every resource, as in */scale, but pods/* means nothing.
	resource := lists(rule.Resources, a.fullResource()) ||
		a.Subresource != "" && slices.Contains(rule.Resources, "*/"+a.Subresource)
	return resource && lists(rule.APIGroups, a.Group) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.Name))
}

func lists(patterns []string, value string) bool {
	return slices.Contains(patterns, value) || slices.Contains(patterns, "*")
}

var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Refusal is the 403 for an action that the user may not take. The reason is the authorizer's, and may be empty.
func (a Action) Refusal(user *User, reason string) *apierrors.StatusError {
	what := fmt.Sprintf("resource %q in API group %q at the cluster scope", a.fullResource(), a.Group)
	switch {
	case a.Path != "":
		what = fmt.Sprintf("path %q", a.Path)
	case a.Namespace != "":
		what = fmt.Sprintf("resource %q in API group %q in the namespace %q", a.fullResource(), a.Group, a.Namespace)
	}
	message := markup.Replace(fmt.Sprintf("User %q cannot %s %s", user.Name, a.Verb, what))
	if reason != "" {
		message += ": " + reason
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: a.Group, Resource: a.Resource}, a.Name, errors.New(message))
}
