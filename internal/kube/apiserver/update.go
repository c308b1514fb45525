package apiserver

import (
	"fmt"
	"strconv"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// proposal is an update on its way to the store.
type proposal struct {
	// stored is what the update started from, and old is that in the request's version.
	stored, old kinds.Object
	obj         kinds.Object
	// writes is the entry's record, without this update.
	writes []write
	// owners is the managedFields that stored has, or that an apply worked out for it.
	owners []metav1.ManagedFieldsEntry
}

// update serves an update or a patch, of the object or of a subresource.
func (c *call) update() error {
	var body kinds.Object
	if c.req.Verb == Update {
		var err error
		if c.req.Subresource == "scale" {
			body, err = c.readScale()
		} else {
			body, err = c.readBody()
		}
		if err != nil {
			return err
		}
		if err := c.checkIdentity(body); err != nil {
			return err
		}
	}
	return c.untilNotRaced(func() error {
		if body != nil && c.updateMayCallOut() { // Another attempt needs the body as it came.
			return c.attemptUpdate(deepCopy(body))
		}
		return c.attemptUpdate(body)
	})
}

// attemptUpdate makes one attempt. The body is nil for a patch.
func (c *call) attemptUpdate(body kinds.Object) error {
	e, err := c.find()
	if err != nil {
		return c.createOnUpdate(body, err)
	}
	p := &proposal{stored: e.obj, obj: body, writes: e.writes, owners: e.obj.GetManagedFields()}
	if p.old, err = c.present(p.stored); err != nil {
		return err
	}
	if c.req.Subresource == "scale" {
		return c.updateScale(p)
	}
	switch {
	case body != nil:
		err = c.checkStoredUID(body.GetUID(), p.old.GetUID())
	case c.applying():
		err = c.apply(p)
	default:
		p.obj, err = c.patched(p.old)
	}
	if err != nil {
		return err
	}
	if err := c.checkIdentity(p.obj); err != nil {
		return err
	}
	c.dropDuplicateOwners(p.obj)
	pending := c.trackUpdate(p)
	review := &admission{operation: admissionv1.Update, obj: p.obj, old: p.old}
	if err := c.mutate(review); err != nil {
		return err
	}
	if pending != nil {
		pending.mutated = review.obj != p.obj
	}
	p.obj = review.obj
	if err := c.prepareUpdate(p.obj, p.old); err != nil {
		return err
	}
	if err := c.approve(review); err != nil {
		return err
	}
	return c.finishUpdate(p, pending)
}

func (c *call) createOnUpdate(body kinds.Object, notFound error) error {
	switch {
	case c.applying() && (c.req.Subresource == "" || c.req.Subresource == "status" && c.rules.CreateOnUpdate):
		p := &proposal{old: emptyObject(c.kind)}
		if err := c.apply(p); err != nil {
			return err
		}
		if uid := p.obj.GetUID(); uid != "" {
			return apierrors.NewConflict(c.resource(), c.key.name, fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid))
		}
		if err := c.checkIdentity(p.obj); err != nil {
			return err
		}
		return c.insert(p.obj)
	case body != nil && c.rules.CreateOnUpdate && c.req.Subresource != "scale": // Even a status update creates.
		if err := c.checkStoredUID(body.GetUID(), ""); err != nil {
			return err
		}
		return c.insert(body)
	}
	return notFound
}

// checkStoredUID treats the UID in an update's body as a precondition.
func (c *call) checkStoredUID(sent, stored types.UID) error {
	if sent == "" || sent == stored {
		return nil
	}
	return apierrors.NewConflict(c.resource(), c.key.name, c.storagePreconditionFailed("UID", string(sent), string(stored)))
}

// etcdPrefixes are the resources whose keys in etcd, which some messages show, do not start with their plural.
var etcdPrefixes = map[string]string{nodes: "minions", services: "services/specs", "endpoints": "services/endpoints", "replicationcontrollers": "controllers", "ingresses.networking.k8s.io": "ingress"}

func (c *call) storagePreconditionFailed(what, sent, stored string) error {
	key := c.kind.Plural
	if prefix := etcdPrefixes[c.kind.Resource]; prefix != "" {
		key = prefix
	} else if c.kind.Custom || c.kind.Resource == definitions {
		key = c.kind.GVK.Group + "/" + key
	}
	if c.kind.Namespaced {
		key += "/" + c.key.namespace
	}
	return fmt.Errorf("StorageError: invalid object, Code: 4, Key: /registry/%s/%s, ResourceVersion: 0, AdditionalErrorMsg: %w", key, c.key.name, preconditionFailed(what, sent, stored))
}

func preconditionFailed(what, sent, stored string) error {
	return fmt.Errorf("Precondition failed: %s in precondition: %s, %[1]s in object meta: %[3]s", what, sent, stored) //nolint:staticcheck // The real server's words.
}

// checkVersion is optimistic locking.
func (c *call) checkVersion(obj, old kinds.Object) error {
	sent := obj.GetResourceVersion()
	if sent == old.GetResourceVersion() {
		return nil
	}
	if sent != "" {
		version, err := strconv.ParseUint(sent, 10, 64)
		if err != nil {
			return err
		}
		if version != 0 {
			return apierrors.NewConflict(c.resource(), c.key.name, errModified)
		}
	}
	if !c.rules.UnconditionalUpdate {
		missing := field.Invalid(metadataPath.Child("resourceVersion"), uint64(0), "must be specified for an update")
		return apierrors.NewInvalid(schema.GroupKind{Group: c.kind.GVK.Group, Kind: c.kind.Plural}, c.key.name, field.ErrorList{missing})
	}
	obj.SetResourceVersion(old.GetResourceVersion())
	return nil
}

// prepareUpdate applies the rules of the kind or of the subresource to an admitted object, and validates it.
func (c *call) prepareUpdate(obj, old kinds.Object) error {
	if err := c.checkVersion(obj, old); err != nil {
		return err
	}
	part, isPart := c.rules.Parts[c.req.Subresource]
	switch {
	case c.req.Subresource == "status":
		part = kinds.Part{Prepare: c.rules.PrepareStatusUpdate, Validate: c.rules.ValidateStatusUpdate}
	case !isPart:
		part = kinds.Part{Prepare: c.rules.PrepareUpdate, Validate: c.rules.ValidateUpdate}
	}
	obj.SetGeneration(old.GetGeneration())
	if part.Prepare != nil {
		part.Prepare(obj, old)
	}
	keepSystemFields(obj, old)
	if err := c.complete(obj, old); err != nil {
		return err
	}
	errs := c.validateUpdatedMetadata(obj, old)
	if part.Validate != nil {
		errs = append(errs, part.Validate(obj, old)...)
	}
	errs = append(errs, validateExpressions(obj)...)
	if len(errs) == 0 && c.req.Subresource == "" && c.rules.Warnings != nil {
		c.warn(c.rules.Warnings(obj, old)...)
	}
	return invalid(obj, errs)
}

// finishUpdate stores a valid update, unless it changes nothing or lets a deletion finish.
func (c *call) finishUpdate(p *proposal, pending *write) error {
	next, err := c.toStorage(p.obj, p.stored, p.owners)
	if err != nil {
		return err
	}
	if next != p.stored {
		p.writes = c.makeRoom(p.writes)
	}
	if err := c.convertAhead(next); err != nil {
		return err
	}
	// No webhook is called from here on.
	if c.table.object(c.key) != p.stored {
		return errRaced
	}
	if err := c.addresses.checkFree(next, p.stored); err != nil {
		return err
	}
	switch e := c.table.entries[c.key]; {
	case c.dryRun:
	case released(next, p.stored):
		// The update itself is never stored: watchers see the object go with its finalizers still on.
		c.erase(p.stored)
	case next != p.stored:
		c.commit(Change{Old: p.stored, New: next}, record(p.writes, pending, next))
		c.table.entries[c.key].readsDifferently = c.readsDifferently
		c.followUp(next)
	case e.readsDifferently:
		next = shallowCopy(next)
		c.commit(Change{Old: p.stored, New: next}, e.writes)
	}
	return c.answer(next)
}

// released reports whether an update leaves nothing to hold up a deletion that has begun.
func released(obj, old kinds.Object) bool {
	if old.GetDeletionTimestamp() == nil || len(obj.GetFinalizers()) > 0 {
		return false
	}
	if namespace, ok := obj.(*corev1.Namespace); ok && len(namespace.Spec.Finalizers) > 0 {
		return false
	}
	grace := old.GetDeletionGracePeriodSeconds()
	return grace == nil || *grace == 0
}

// overwrite stores the server's own change to the object in the path, with no admission or validation.
// The result is in the storage version.
func (c *call) overwrite(obj kinds.Object) (kinds.Object, error) {
	e := c.table.entries[c.key]
	next, err := c.storedForm(obj, e.obj)
	if err == nil && next != e.obj && !c.dryRun {
		c.commit(Change{Old: e.obj, New: next}, e.writes)
	}
	return next, err
}
