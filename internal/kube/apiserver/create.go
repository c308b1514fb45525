package apiserver

import (
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// readBody finishes decoding the request's object: it prunes a custom one, and fills in defaults.
func (c *call) readBody() (kinds.Object, error) {
	obj, gvk := c.req.Body, c.kind.GVK
	if obj == nil {
		return nil, badRequest("the request has no object")
	}
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		if sent, expected := custom.GetAPIVersion(), gvk.GroupVersion().String(); sent != expected {
			return nil, badRequest("the API version in the data (%s) does not match the expected API version (%s)", sent, expected)
		}
		unknown, err := c.prune(custom)
		if err == nil && c.judgeFields(unknown) {
			err = runtime.NewStrictDecodingError(unknown)
		}
		if err != nil {
			return nil, badRequest("%s in version %q cannot be handled as a %s: %v", custom.GetKind(), gvk.Version, gvk.Kind, err)
		}
	} else {
		obj.GetObjectKind().SetGroupVersionKind(gvk)
	}
	c.setDefaults(obj)
	return obj, nil
}

// prune drops the fields that a custom kind's schema lacks, and returns an error for each.
func (c *call) prune(obj *unstructured.Unstructured) (unknown []error, err error) {
	paths, err := c.customVersion().Prune(obj)
	for _, path := range paths {
		unknown = append(unknown, fmt.Errorf("unknown field %q", path))
	}
	return unknown, err
}

func (c *call) setDefaults(obj kinds.Object) {
	if c.rules.Default != nil {
		c.rules.Default(obj)
	}
}

func (c *call) create() error {
	obj, err := c.readBody()
	if err != nil {
		return err
	}
	if err := c.placeInNamespace(obj); err != nil {
		return err
	}
	c.key.name = obj.GetName()
	obj.SetUID("")
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetSelfLink("")
	return c.insert(obj)
}

// insert admits, validates and stores a new object, whether a create, an update or an apply brought it.
func (c *call) insert(obj kinds.Object) error {
	if err := c.authorizeCreation(); err != nil {
		return err
	}
	c.dropDuplicateOwners(obj)
	writes, err := c.trackCreate(obj)
	if err != nil {
		return err
	}
	review := &admission{operation: admissionv1.Create, obj: obj}
	if err := c.mutate(review); err != nil {
		return err
	}
	obj = review.obj
	obj.SetUID(c.newUID())
	obj.SetCreationTimestamp(c.now())
	if err := c.prepareCreate(obj); err != nil {
		return err
	}
	if err := c.approve(review); err != nil {
		return err
	}
	if c.req.Verb != Create {
		obj.SetResourceVersion("")
	} else if versionOf(obj) != 0 && !c.dryRun {
		return errors.New("resourceVersion should not be set on objects to be created")
	}
	stored, err := c.toStorage(obj, nil, nil)
	if err != nil {
		return err
	}
	if err := c.convertAhead(stored); err != nil {
		return err
	}
	if existing := c.table.object(c.key); existing != nil {
		return c.alreadyExists(obj, existing)
	}
	if err := c.addresses.checkFree(stored, nil); err != nil {
		return err
	}
	if !c.dryRun {
		c.commit(Change{New: stored}, writes)
		c.table.entries[c.key].readsDifferently = c.readsDifferently
		c.followUp(stored)
	}
	c.out.Code = http.StatusCreated
	return c.answer(stored)
}

// prepareCreate names an admitted object, applies its kind's rules and validates it.
func (c *call) prepareCreate(obj kinds.Object) error {
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(c.generateName(obj.GetGenerateName()))
	}
	if err := c.placeInNamespace(obj); err != nil {
		return err
	}
	c.key.name = obj.GetName()
	if c.rules.PrepareCreate != nil {
		c.rules.PrepareCreate(obj)
	}
	if err := c.complete(obj, nil); err != nil {
		return err
	}
	errs := c.validateNewMetadata(obj)
	if c.rules.Validate != nil {
		errs = append(errs, c.rules.Validate(obj)...)
	}
	errs = append(errs, validateExpressions(obj)...)
	if len(errs) == 0 && c.rules.Warnings != nil {
		c.warn(c.rules.Warnings(obj, nil)...)
	}
	return invalid(obj, errs)
}

// complete adds what the server decides for a prepared object: times, and a Service's addresses.
func (c *call) complete(obj, old kinds.Object) error {
	if c.rules.Stamp != nil {
		c.rules.Stamp(obj, old, c.now().Time)
	}
	if c.kind.Resource == services && c.req.Subresource == "" {
		return c.allocate(obj, old)
	}
	return nil
}

func (c *call) alreadyExists(obj, existing kinds.Object) error {
	if c.req.Verb != Create {
		return errRaced
	}
	err := apierrors.NewAlreadyExists(c.resource(), c.key.name)
	if obj.GetGenerateName() != "" {
		err = apierrors.NewGenerateNameConflict(c.resource(), c.key.name, 1)
	}
	if existing.GetDeletionTimestamp() != nil {
		err.ErrStatus.Message = "object is being deleted: " + err.ErrStatus.Message
	}
	return err
}
