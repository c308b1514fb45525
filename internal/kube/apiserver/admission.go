package apiserver

import (
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// admission is a write under review. On a create old is nil, and on a delete obj is.
type admission struct {
	operation admissionv1.Operation
	obj, old  kinds.Object
}

// mutate is the first phase of admission: the built-in plugins, then mutating webhooks, which may replace a.obj.
func (c *call) mutate(a *admission) error {
	if err := c.checkNamespace(a); err != nil {
		return err
	}
	if a.operation == admissionv1.Create && c.kind.Custom {
		if definition := c.definitionNamed(c.kind.Resource); definition == nil || definition.DeletionTimestamp != nil {
			return apierrors.NewForbidden(c.resource(), c.key.name, errors.New("create not allowed while custom resource definition is terminating"))
		}
	}
	if err := c.runPlugins(a); err != nil {
		return err
	}
	if err := c.runMutatingWebhooks(a); err != nil {
		return err
	}
	return c.checkEscalation(a)
}

// approve is the second phase, for an object that has passed validation.
func (c *call) approve(a *admission) error {
	for _, check := range [...]func(*call, *admission) error{
		(*call).checkLimits, (*call).checkPodSecurity, (*call).checkOwnerReferences, (*call).checkWithPlugins,
		(*call).checkSigner, (*call).checkPolicies, (*call).runValidatingWebhooks,
	} {
		if err := check(c, a); err != nil {
			return err
		}
	}
	if c.tables[c.table.kind.Resource] != c.table {
		return errNoSuchPath // Its definition went during a webhook.
	}
	return c.chargeQuotas(a)
}

func (c *call) forbidden(a *admission, format string, args ...any) *apierrors.StatusError {
	name := c.key.name
	if name == "" && a.obj != nil {
		name = a.obj.GetGenerateName()
	}
	if name == "" {
		name = "Unknown"
	}
	return apierrors.NewForbidden(c.resource(), name, fmt.Errorf(format, args...))
}

// checkNamespace is the NamespaceLifecycle plugin.
func (c *call) checkNamespace(a *admission) error {
	if a.operation == admissionv1.Delete {
		if c.kind.Resource == namespaces && slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, c.key.name) {
			return c.forbidden(a, "this namespace may not be deleted")
		}
		return nil
	}
	if !c.kind.Namespaced || c.kind.CreateOnly { // A LocalSubjectAccessReview may ask about any namespace.
		return nil
	}
	namespace, found := c.Get(namespaces, "", c.key.namespace).(*corev1.Namespace)
	if !found {
		return apierrors.NewNotFound(corev1.Resource(namespaces), c.key.namespace)
	}
	if a.operation != admissionv1.Create || namespace.Status.Phase != corev1.NamespaceTerminating {
		return nil
	}
	err := c.forbidden(a, "unable to create new content in namespace %s because it is being terminated", namespace.Name)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Message: "namespace " + namespace.Name + " is being terminated", Field: "metadata.namespace",
	}}
	return err
}
