package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// conventionalConversionPath is where controller-runtime serves conversions.
const conventionalConversionPath = "/convert"

const conversionTimeout = 30 * time.Second

// customVersion returns nil for a built-in kind.
func (c *call) customVersion() *crd.Version {
	if c.table.definition == nil {
		return nil
	}
	return c.table.definition.Version(c.kind.GVK.Version)
}

// present returns a stored object in the request's version.
func (c *call) present(stored kinds.Object) (kinds.Object, error) {
	return c.inVersion(c.table, c.kind, stored)
}

func (s *Server) inVersion(t *table, kind *kinds.Kind, stored kinds.Object) (kinds.Object, error) {
	if t.definition == nil && kind == t.kind {
		return stored, nil
	}
	if t.redefined {
		// Reading applies today's schema to an object stored under an earlier one.
		fresh := stored.(*unstructured.Unstructured).DeepCopy()
		if version := t.definition.Version(fresh.GroupVersionKind().Version); version != nil {
			if _, err := version.Prune(fresh); err != nil {
				return nil, err
			}
			version.Kind.Default(fresh)
		}
		stored = fresh
	}
	return s.convert(t, stored, kind)
}

// toStorage returns what to store for an object in the request's version: old itself, if nothing would change.
// The owners are old's.
func (c *call) toStorage(obj, old kinds.Object, owners []metav1.ManagedFieldsEntry) (kinds.Object, error) {
	converted, err := c.convert(c.table, obj, c.table.kind)
	if err != nil {
		return nil, err
	}
	if c.kind.Custom && c.kind != c.table.kind {
		c.table.kind.Default(converted)
	}
	if len(owners) > 0 && sameOwnership(owners, converted.GetManagedFields()) {
		// New times in managedFields are not by themselves a change, and nor is showing them for the first time.
		undated := shallowCopy(converted)
		undated.SetManagedFields(old.GetManagedFields())
		if same, err := c.storedForm(undated, old); err == nil && same == old {
			return old, nil
		}
	}
	return c.storedForm(converted, old)
}

// convert returns an object of the table's resource as another of its kinds. It may return obj itself.
func (s *Server) convert(t *table, obj kinds.Object, to *kinds.Kind) (kinds.Object, error) {
	from := obj.GetObjectKind().GroupVersionKind()
	if from.GroupVersion() == to.GVK.GroupVersion() {
		return obj, nil
	}
	if t.definition == nil {
		if view := kinds.Builtin().ByGVK(from).View; view != nil {
			obj = view.ToStorage(obj)
		}
		if to.View != nil {
			obj = to.View.FromStorage(obj)
		}
		return obj, nil
	}
	converted, err := s.convertCustom(t.definition, obj.(*unstructured.Unstructured), to.GVK.GroupVersion().String())
	if err != nil {
		return nil, fmt.Errorf("conversion webhook for %s %w", from, err)
	}
	if version := t.definition.Version(to.GVK.Version); version != nil {
		_, err = version.Prune(converted)
	}
	return converted, err
}

func (s *Server) convertCustom(definition *crd.Definition, obj *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	address, required := conversionAddress(definition.Storage.Definition)
	handlers := s.handlersAt(address)
	if len(handlers) == 0 && (!required || s.options.GuessWebhooks) {
		handlers = s.handlersAt(WebhookAddress{Path: conventionalConversionPath})
	}
	if len(handlers) == 0 && required {
		return nil, fmt.Errorf("failed: %w", notModelled("the conversion webhook of "+definition.Storage.Resource+", which no hosted manager serves"))
	}
	// A generated CRD names no webhook until kustomize adds one, and every manager serves the same path.
	// So each handler is asked in turn whether the kind is its own.
	for i, handler := range handlers {
		converted, err := callConversion(handler, obj, apiVersion)
		if err == nil || !disowned(err) || required && i == len(handlers)-1 {
			return converted, err
		}
	}
	converted := obj.DeepCopy()
	converted.SetAPIVersion(apiVersion)
	return converted, nil
}

// conversionAddress returns where a definition's conversions go, if it names a webhook.
func conversionAddress(definition *apiextensionsv1.CustomResourceDefinition) (_ WebhookAddress, named bool) {
	conversion := definition.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return WebhookAddress{}, false
	}
	if service := conversion.Webhook.ClientConfig.Service; service != nil {
		return addressOfService(service.Namespace, service.Name, service.Path), true
	}
	return addressOfURL(conversion.Webhook.ClientConfig.URL), true
}

// disowned recognises controller-runtime's answers for a kind that it has no conversion for.
func disowned(err error) bool {
	return strings.Contains(err.Error(), "is not convertible to") || strings.Contains(err.Error(), "is registered for version")
}

func callConversion(handler Handler, obj *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	review := apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "ConversionReview"},
		Request:  &apiextensionsv1.ConversionRequest{UID: reviewUID, DesiredAPIVersion: apiVersion, Objects: []runtime.RawExtension{{Object: obj}}},
	}
	var reply apiextensionsv1.ConversionReview
	if err := post(handler, conversionTimeout, &review, &reply); err != nil {
		return nil, fmt.Errorf("failed: %w", err)
	}
	switch response := reply.Response; {
	case response == nil:
		return nil, errors.New("failed: no response provided")
	case response.Result.Status != metav1.StatusSuccess:
		return nil, errors.New("failed: " + cmp.Or(response.Result.Message, "response.result.status was not 'Success'"))
	case len(response.ConvertedObjects) != 1:
		return nil, fmt.Errorf("returned %d objects, expected 1", len(response.ConvertedObjects))
	}
	converted := &unstructured.Unstructured{}
	if err := json.Unmarshal(reply.Response.ConvertedObjects[0].Raw, converted); err != nil {
		return nil, fmt.Errorf("failed: %w", err)
	}
	if err := checkConverted(converted, obj, apiVersion); err != nil {
		return nil, err
	}
	// Of the metadata, a conversion may change only labels and annotations.
	labels, annotations := converted.GetLabels(), converted.GetAnnotations()
	if metadata, ok := obj.Object["metadata"]; ok {
		converted.Object["metadata"] = runtime.DeepCopyJSONValue(metadata)
	}
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return converted, nil
}

// checkConverted refuses a webhook's answer that is not the same object in the version asked for.
func checkConverted(converted, obj *unstructured.Unstructured, apiVersion string) error {
	const another, wrong = "object: must have the same %s: %s != %s", "object at index 0: invalid %s (expected %s, received %s)"
	for _, part := range [...]struct{ format, name, want, got string }{
		{wrong, "groupVersion", apiVersion, converted.GetAPIVersion()},
		{wrong, "kind", obj.GetKind(), converted.GetKind()},
		{another, "name", obj.GetName(), converted.GetName()},
		{another, "namespace", obj.GetNamespace(), converted.GetNamespace()},
		{another, "UID", string(obj.GetUID()), string(converted.GetUID())},
	} {
		if part.want != part.got {
			return fmt.Errorf("returned invalid "+part.format, part.name, part.want, part.got)
		}
	}
	errs := metavalidation.ValidateLabels(converted.GetLabels(), metadataPath.Child("labels"))
	errs = append(errs, validation.ValidateAnnotations(converted.GetAnnotations(), metadataPath.Child("annotations"))...)
	if len(errs) > 0 {
		return fmt.Errorf("returned invalid metadata: %w", inKeyOrder(errs).ToAggregate())
	}
	return nil
}

// convertAhead prepares the answer to a write before it is made, if that may take a webhook. Otherwise
// the requests served during the webhook would have their changes reported before this one's.
func (c *call) convertAhead(stored kinds.Object) (err error) {
	c.converted = nil
	if c.kind.Custom && c.hasWebhooks() && stored.GetObjectKind().GroupVersionKind() != c.kind.GVK {
		c.converted, err = c.present(stored)
	}
	return err
}

// answer makes a stored object the response, in the version and shape that the request asked for.
func (c *call) answer(stored kinds.Object) (err error) {
	obj := c.converted
	if obj == nil {
		obj, err = c.present(stored)
	} else {
		obj.SetResourceVersion(stored.GetResourceVersion())
		obj.SetGeneration(stored.GetGeneration())
		obj.SetFinalizers(stored.GetFinalizers())
		keepSystemFields(obj, stored)
	}
	if err == nil && c.req.Subresource == "scale" {
		obj, err = c.scaleOf(obj)
	}
	c.out.Object = obj
	return err
}
