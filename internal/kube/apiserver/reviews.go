package apiserver

import (
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// serveUnstored answers a kind that is only ever created, and never stored.
func (c *call) serveUnstored() error {
	if c.req.Verb != Create {
		return errMethodNotAllowed
	}
	obj, err := c.readBody()
	if err != nil {
		return err
	}
	if _, isBinding := obj.(*corev1.Binding); isBinding {
		onPod := *c.req
		onPod.Kind, onPod.Name, onPod.Subresource = kinds.Builtin().Named(pods), obj.GetName(), "binding"
		pod := c.newCall(onPod.Kind, &onPod, c.out)
		pod.user = c.user
		return pod.bind()
	}
	if err := c.placeInNamespace(obj); err != nil {
		return err
	}
	c.trackUnstored(obj)
	review := &admission{operation: admissionv1.Create, obj: obj}
	if err := c.mutate(review); err != nil {
		return err
	}
	if obj, err = c.answerReview(review.obj); err != nil {
		return err
	}
	obj.GetObjectKind().SetGroupVersionKind(c.kind.GVK)
	c.out.Code, c.out.Object = http.StatusCreated, obj
	return c.approve(review)
}

func (c *call) answerReview(obj kinds.Object) (_ kinds.Object, err error) {
	switch r := obj.(type) {
	case *authorizationv1.SubjectAccessReview:
		r.Status, err = c.reviewAccess(r.ObjectMeta, r.Spec, nil)
	case *authorizationv1.LocalSubjectAccessReview:
		r.Status, err = c.reviewAccess(r.ObjectMeta, r.Spec, nil)
	case *authorizationv1.SelfSubjectAccessReview:
		asked := authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: r.Spec.ResourceAttributes,
			NonResourceAttributes: r.Spec.NonResourceAttributes}
		r.Status, err = c.reviewAccess(r.ObjectMeta, asked, c.user)
	case *authorizationv1.SelfSubjectRulesReview:
		return c.reviewRules(r.Spec.Namespace)
	case *authenticationv1.SelfSubjectReview:
		own := &authenticationv1.SelfSubjectReview{}
		own.CreationTimestamp, own.Status.UserInfo = c.now(), c.user.Info()
		return own, nil
	case *authenticationv1.TokenReview:
		r.Status, err = c.reviewToken(r.Spec)
	}
	return obj, err
}

// reviewAccess decides for a user or, if that is nil, for the one whom the spec describes.
func (c *call) reviewAccess(meta metav1.ObjectMeta, spec authorizationv1.SubjectAccessReviewSpec, user *rbac.User) (
	status authorizationv1.SubjectAccessReviewStatus, err error,
) {
	if errs := c.validateAccessReview(meta, spec, user == nil); len(errs) > 0 {
		return status, apierrors.NewInvalid(schema.GroupKind{Group: authorizationv1.GroupName}, "", errs)
	}
	if user == nil {
		user = rbac.UserOf(authenticationv1.UserInfo{Username: spec.User, Groups: spec.Groups})
	}
	var action rbac.Action
	if of := spec.ResourceAttributes; of != nil {
		action = rbac.Action{Verb: of.Verb, Group: of.Group, Resource: of.Resource, Subresource: of.Subresource,
			Namespace: of.Namespace, Name: of.Name}
	} else {
		action = rbac.Action{Verb: spec.NonResourceAttributes.Verb, Path: spec.NonResourceAttributes.Path}
	}
	status.Allowed, status.Reason = c.RBAC().Allows(user, action)
	return status, nil
}

func (c *call) validateAccessReview(meta metav1.ObjectMeta, spec authorizationv1.SubjectAccessReviewSpec,
	needsUser bool) (errs field.ErrorList) {
	refuse := func(broken bool, path string, value any, why string) {
		if broken {
			errs = append(errs, field.Invalid(field.NewPath(path), value, why))
		}
	}
	resource, path := spec.ResourceAttributes, (*struct{ Path, Verb string })(spec.NonResourceAttributes)
	refuse(resource != nil && path != nil, "spec.nonResourceAttributes", path,
		"cannot be specified in combination with resourceAttributes")
	refuse(resource == nil && path == nil, "spec.resourceAttributes", path,
		"exactly one of nonResourceAttributes or resourceAttributes must be specified")
	refuse(needsUser && spec.User == "" && len(spec.Groups) == 0, "spec.user", spec.User,
		"at least one of user or group must be specified")
	empty := equality.Semantic.DeepEqual(meta,
		metav1.ObjectMeta{Namespace: c.key.namespace, ManagedFields: meta.ManagedFields})
	if !c.kind.Namespaced {
		refuse(!empty, "metadata", meta, "must be empty")
		return errs
	}
	refuse(!empty, "metadata", meta, "must be empty except for namespace")
	if resource != nil {
		refuse(resource.Namespace != meta.Namespace, "spec.resourceAttributes.namespace", resource.Namespace,
			"must match metadata.namespace")
	}
	refuse(path != nil, "spec.nonResourceAttributes", path, "disallowed on this kind of request")
	return errs
}

func (c *call) reviewRules(namespace string) (kinds.Object, error) {
	if namespace == "" {
		return nil, badRequest("no namespace on request")
	}
	review := &authorizationv1.SelfSubjectRulesReview{}
	status := &review.Status
	status.ResourceRules, status.NonResourceRules = []authorizationv1.ResourceRule{}, []authorizationv1.NonResourceRule{}
	rules, errs := c.RBAC().Rules(c.user, namespace)
	for _, rule := range rules {
		if len(rule.Resources) > 0 {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
			})
		}
		if len(rule.NonResourceURLs) > 0 {
			status.NonResourceRules = append(status.NonResourceRules,
				authorizationv1.NonResourceRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
		}
	}
	if len(errs) > 0 {
		status.EvaluationError = utilerrors.NewAggregate(errs).Error()
	}
	return review, nil
}

func (c *call) reviewToken(spec authenticationv1.TokenReviewSpec) (status authenticationv1.TokenReviewStatus, _ error) {
	if spec.Token == "" {
		return status, badRequest("token is required for TokenReview in authentication")
	}
	if user, audiences, err := c.authenticate(spec.Token, spec.Audiences); err != nil {
		status.Error = err.Error()
	} else {
		status.Authenticated, status.User, status.Audiences = true, user.Info(), audiences
	}
	return status, nil
}
