package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/apiserver/policy"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// reviewUID is the same in every review, so that calling a webhook uses none of the numbers that name objects.
const reviewUID = "00000000-0000-4000-8000-000000000000"

func (c *call) runMutatingWebhooks(a *admission) error {
	hooks := c.hooks(mutatingConfigurations, a.operation)
	lastChange := -1
	for i := range hooks {
		before := a.obj
		if err := c.consult(&hooks[i], a, true); err != nil {
			return err
		}
		if a.obj != before {
			lastChange = i
		}
	}
	if lastChange < 0 {
		return nil
	}
	// After a change the plugins run again, and so do the earlier webhooks that ask to.
	if err := c.runPlugins(a); err != nil {
		return err
	}
	for i := range hooks[:lastChange] {
		if ptr.Deref(hooks[i].ReinvocationPolicy, "") == registrationv1.IfNeededReinvocationPolicy {
			if err := c.consult(&hooks[i], a, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *call) runValidatingWebhooks(a *admission) error {
	hooks := c.hooks(validatingConfigurations, a.operation)
	for i := range hooks {
		if err := c.consult(&hooks[i], a, false); err != nil {
			return err
		}
	}
	return nil
}

// consult calls one webhook. If it is a mutating one and its patch changes anything, a.obj is replaced.
func (c *call) consult(h *hook, a *admission, mutating bool) error {
	if wanted, err := c.wants(h, a); !wanted || err != nil {
		return err
	}
	optional := ptr.Deref(h.FailurePolicy, "") == registrationv1.Ignore
	handlers := c.handlersAt(h.address)
	switch {
	case len(handlers) == 0 && optional:
		return nil
	case len(handlers) == 0:
		missing := notModelled(fmt.Sprintf("the webhook %s, since no hosted manager serves %s", h.Name, h.address.Path))
		if c.options.NoControllers { // Nothing runs here, and a real server that can reach nothing says so.
			return unreachable{missing, h.Name}
		}
		return missing
	case len(handlers) > 1 && (!c.options.GuessWebhooks || c.sharesPath(h.address)):
		return notModelled(fmt.Sprintf("the webhook %s, since both %s and %s serve %s: give one of them webhookService: %s",
			h.Name, handlers[0].Manager, handlers[1].Manager, h.address.Path, h.address.Service))
	}
	obj, err := c.inReview(a.obj, h.kind)
	if err != nil {
		return err
	}
	old, err := c.inReview(a.old, h.kind)
	if err != nil {
		return err
	}
	var reply admissionv1.AdmissionReview
	timeout := time.Duration(ptr.Deref(h.TimeoutSeconds, 10)) * time.Second
	if err = post(handlers[0], timeout, c.review(h.kind, a.operation, obj, old), &reply); err == nil && reply.Response == nil {
		err = errors.New("webhook response was absent")
	}
	switch {
	case err != nil && optional:
		return nil
	case err != nil:
		return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.Name, err))
	}
	c.warn(reply.Response.Warnings...)
	if !reply.Response.Allowed {
		return denial(h.Name, ptr.Deref(reply.Response.Result, metav1.Status{}))
	}
	if !mutating || len(reply.Response.Patch) == 0 {
		return nil
	}
	if err := c.takePatch(a, obj, reply.Response.Patch); err != nil {
		return apierrors.NewInternalError(fmt.Errorf("admission webhook %q: %w", h.Name, err))
	}
	return nil
}

// wants applies a webhook's selectors and matchConditions.
func (c *call) wants(h *hook, a *admission) (bool, error) {
	if selected := c.selected(h.NamespaceSelector, h.ObjectSelector, a); !selected || len(h.MatchConditions) == 0 {
		return selected, nil
	}
	in, err := c.celInput(a, h.kind)
	if err != nil {
		return false, err
	}
	matches, err := policy.CompileConditions(h.MatchConditions).Match(in, h.Name, h.FailurePolicy)
	if err != nil {
		return false, apierrors.NewForbidden(c.resource(), c.key.name, err)
	}
	return matches, nil
}

// sharesPath reports whether another Service is configured with the same path.
func (s *Server) sharesPath(address WebhookAddress) bool {
	return slices.ContainsFunc(s.WebhookAddresses(), func(other WebhookAddress) bool { return other.Path == address.Path && other != address })
}

// inReview converts an object under review, which may be nil or a subresource's own type, to another version.
func (c *call) inReview(obj kinds.Object, kind *kinds.Kind) (kinds.Object, error) {
	if obj == nil || obj.GetObjectKind().GroupVersionKind().Kind != kind.GVK.Kind {
		return obj, nil
	}
	return c.convert(c.table, obj, kind)
}

func (c *call) review(kind *kinds.Kind, operation admissionv1.Operation, obj, old kinds.Object) *admissionv1.AdmissionReview {
	shown, asked := kind.GVK, c.kind.GVK
	if obj != nil && c.req.Subresource != "" && obj.GetObjectKind().GroupVersionKind().Kind != asked.Kind {
		shown = obj.GetObjectKind().GroupVersionKind()
		asked = shown
	}
	var options runtime.Object
	switch operation {
	case admissionv1.Create:
		options = c.createOptions()
	case admissionv1.Update:
		options = c.updateOptions()
	default:
		options = c.deleteOptions()
	}
	namespace, name := c.key.namespace, c.key.name
	if c.kind.Resource == namespaces {
		namespace = name
	}
	if c.req.Verb == DeleteCollection {
		name = "" // Only the old object says which one it is.
	}
	return &admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: reviewUID, Operation: operation, Namespace: namespace, Name: name, DryRun: ptr.To(c.dryRun),
			Kind: metav1.GroupVersionKind(shown), Resource: metav1.GroupVersionResource(kind.GVR()), SubResource: c.req.Subresource,
			RequestKind: ptr.To(metav1.GroupVersionKind(asked)), RequestResource: ptr.To(metav1.GroupVersionResource(c.kind.GVR())), RequestSubResource: c.req.Subresource,
			UserInfo: c.user.Info(),
			Object:   runtime.RawExtension{Object: obj}, OldObject: runtime.RawExtension{Object: old}, Options: runtime.RawExtension{Object: options},
		},
	}
}

func post(to Handler, timeout time.Duration, review, reply runtime.Object) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	if body, err = to.Post(body, timeout); err != nil {
		return fmt.Errorf("failed to call webhook: %w", err)
	}
	return json.Unmarshal(body, reply)
}

func denial(webhook string, status metav1.Status) error {
	status.Status, status.Code = metav1.StatusFailure, max(status.Code, http.StatusBadRequest)
	why := " without explanation"
	if reason := cmp.Or(status.Message, string(status.Reason)); reason != "" {
		why = ": " + reason
	}
	status.Message = fmt.Sprintf("admission webhook %q denied the request%s", webhook, why)
	return &apierrors.StatusError{ErrStatus: status}
}

// patchedByWebhooks is by the object and the patch, which the runs of a search repeat.
var patchedByWebhooks = crd.NewCache[[2]string, kinds.Object]()

// takePatch applies a webhook's patch to the object that it was shown.
func (c *call) takePatch(a *admission, shown kinds.Object, patch []byte) error {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil || len(operations) == 0 {
		return err
	}
	if shown == nil {
		return errors.New("attempted to modify the object, which is not supported for this operation")
	}
	document, err := json.Marshal(shown)
	if err != nil {
		return err
	}
	obj, err := patchedByWebhooks.Get([2]string{string(document), string(patch)}, func() (kinds.Object, error) {
		patched, err := operations.Apply(document)
		if err != nil {
			return nil, err
		}
		obj, _, err := decodeLike(shown, patched)
		return obj, err
	})
	if err != nil {
		return err
	}
	obj = deepCopy(obj)
	obj.GetObjectKind().SetGroupVersionKind(shown.GetObjectKind().GroupVersionKind())
	if obj, err = c.inReview(obj, c.kind); err != nil {
		return err
	}
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		if _, err := c.prune(custom); err != nil {
			return err
		}
	}
	if obj.GetObjectKind().GroupVersionKind() == c.kind.GVK {
		c.setDefaults(obj)
	}
	if !equality.Semantic.DeepEqual(obj, a.obj) {
		a.obj = obj
	}
	return nil
}
