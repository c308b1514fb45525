package apiserver

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// LoadError says which manifest could not be loaded.
type LoadError struct {
	Index int
	Err   error
}

func (e *LoadError) Error() string { return e.Err.Error() }
func (e *LoadError) Unwrap() error { return e.Err }

// load is the verb of the calls that Load makes.
const load Verb = "load"

// The calls that load manifests share one request, and those that load the standard objects another.
var (
	loadRequest     = &Request{Verb: load, FieldManager: loadedManager}
	standardRequest = &Request{Verb: load, FieldManager: serverManager}
)

func (c *call) loading() bool { return c.req.Verb == load }

// loadFirst lists the kinds that others depend on, in order.
var loadFirst = []string{"CustomResourceDefinition", "Namespace", "PriorityClass", "StorageClass", "RuntimeClass", "IngressClass"}

// loadOrder returns the manifests' indexes, those of loadFirst first.
func loadOrder(manifests []map[string]any) []int {
	groups := make([][]int, len(loadFirst)+1)
	for i, manifest := range manifests {
		kind, _ := manifest["kind"].(string)
		rank := slices.Index(loadFirst, kind)
		if rank < 0 {
			rank = len(loadFirst)
		}
		groups[rank] = append(groups[rank], i)
	}
	return slices.Concat(groups...)
}

// Load stores what every cluster has, then the manifests, status included. Call it once, before any request.
//
// UIDs, timestamps, generations and resourceVersions are kept where given. Missing namespaces are created,
// and no webhook is called. The manifests are not changed, and a CustomResourceDefinition's must not be
// changed later either, since the work done on it is remembered by the map's identity.
func (s *Server) Load(manifests []map[string]any) ([]Change, error) {
	out := &Response{Changes: make([]Change, 0, len(manifests)+len(standardObjects()))}
	s.continueAbove(manifests)
	type identity struct{ kind, name string }
	given := map[identity]bool{}
	for _, manifest := range manifests {
		named := unstructured.Unstructured{Object: manifest}
		kind := named.GetKind()
		if slices.Contains(standardKinds, kind) && cmp.Or(named.GetNamespace(), metav1.NamespaceDefault) == metav1.NamespaceDefault {
			given[identity{kind, named.GetName()}] = true
		}
		if kind == "Service" {
			_, service, _ := s.Decode(manifest) // An error is reported when its turn comes.
			s.promised = append(s.promised, addressesOf(service)...)
		}
	}
	defer func() { s.promised = nil }()
	for _, obj := range standardObjects() {
		gvk := obj.GetObjectKind().GroupVersionKind()
		if !given[identity{gvk.Kind, obj.GetName()}] {
			c, own := s.loader(kinds.Builtin().ByGVK(gvk), obj, out), shallowCopy(obj)
			if class, ok := own.(*schedulingv1.PriorityClass); ok && s.options.NoDescriptions {
				class.Description = ""
			}
			if err := c.placeAs(standardRequest, own); err != nil {
				return nil, err
			}
		}
	}
	for _, i := range loadOrder(manifests) {
		if err := s.loadOne(manifests[i], out); err != nil {
			return nil, &LoadError{i, err}
		}
	}
	if s.storesDefaultRoles = s.options.StoreDefaultRoles; s.storesDefaultRoles {
		s.storeDefaultRoles(out)
	}
	if s.tables[kinds.APIServices] != nil {
		s.publishKinds()
	}
	return out.Changes, nil
}

// storeDefaultRoles stores those that the manifests did not replace.
func (s *Server) storeDefaultRoles(out *Response) {
	for _, obj := range rbac.Defaults() {
		c := s.loader(kinds.Builtin().ByGVK(obj.GetObjectKind().GroupVersionKind()), obj, out)
		if c.req = standardRequest; c.table.entries[c.key] == nil {
			c.place(shallowCopy(obj))
		}
	}
}

// continueAbove starts the server's resourceVersions, and its history, above those in the manifests.
func (s *Server) continueAbove(manifests []map[string]any) {
	for _, manifest := range manifests {
		if given := (&unstructured.Unstructured{Object: manifest}); given.GetResourceVersion() != "" {
			s.start = max(s.start, versionOf(given))
		}
	}
	s.version = max(s.version, s.start)
	// The manifests may come from a run with the same seed, whose UIDs must not be given out again.
	s.random = rand.New(rand.NewPCG(uint64(s.options.Seed), s.start))
}

func (s *Server) loader(kind *kinds.Kind, obj kinds.Object, out *Response) *call {
	c := s.newCall(kind, loadRequest, out)
	if c.key.name = obj.GetName(); kind.Namespaced {
		c.key.namespace = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	}
	return c
}

func (s *Server) loadOne(manifest map[string]any, out *Response) error {
	if manifest["kind"] == "CustomResourceDefinition" && manifest["apiVersion"] == apiextensionsv1.SchemeGroupVersion.String() {
		return s.loadDefinition(manifest, out)
	}
	kind, obj, err := s.Decode(manifest)
	if err != nil {
		return err
	}
	c := s.loader(kind, obj, out)
	if kind.Namespaced && s.Get(namespaces, "", c.key.namespace) == nil {
		namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": c.key.namespace}}
		if err := s.loadOne(namespace, out); err != nil {
			return err
		}
	}
	if obj.GetUID() == "" {
		obj.SetUID(s.newUID())
	}
	if obj.GetCreationTimestamp().Time.IsZero() {
		obj.SetCreationTimestamp(s.now())
	}
	status, _ := manifest["status"].(map[string]any)
	if obj, err = c.prepareLoaded(obj, len(status) > 0); err != nil {
		return err
	}
	if s.options.Complete != nil {
		s.options.Complete(obj)
	}
	return c.placeOnce(obj)
}

// prepareLoaded returns the stored form of an object that has been created and then given its status.
func (c *call) prepareLoaded(obj kinds.Object, hasStatus bool) (kinds.Object, error) {
	if err := c.placeInNamespace(obj); err != nil {
		return nil, err
	}
	c.setDefaults(obj)
	given := shallowCopy(obj)
	if err := c.admitLoaded(obj); err != nil {
		return nil, err
	}
	pod, isPod := obj.(*corev1.Pod)
	if isPod {
		pod.Spec.EphemeralContainers = nil // They can only have been added later.
	}
	if err := c.prepareCreate(obj); err != nil {
		return nil, err
	}
	if given.GetGeneration() > 0 {
		obj.SetGeneration(given.GetGeneration())
	}
	if isPod {
		original := given.(*corev1.Pod)
		pod.Spec.EphemeralContainers = original.Spec.EphemeralContainers
		original.Status.Phase = cmp.Or(original.Status.Phase, pod.Status.Phase)
		original.Status.QOSClass = cmp.Or(original.Status.QOSClass, pod.Status.QOSClass)
	}
	custom, isCustom := obj.(*unstructured.Unstructured)
	switch node, isNode := obj.(*corev1.Node); {
	case isNode && !hasStatus:
		node.Status = readyNodeStatus(c.now())
	case !hasStatus:
	case isCustom:
		custom.Object["status"] = given.(*unstructured.Unstructured).Object["status"]
		if err := invalid(obj, c.rules.Validate(obj)); err != nil {
			return nil, err
		}
	default:
		reflect.ValueOf(obj).Elem().FieldByName("Status").Set(reflect.ValueOf(given).Elem().FieldByName("Status"))
	}
	if c.kind.View != nil {
		obj = c.kind.View.ToStorage(obj)
	}
	// A custom object stays in its own version, like one written before the storage version changed:
	// its conversion webhook is not running yet.
	return c.storedForm(obj, nil)
}

// admitLoaded adds what admission would have, unless the object comes from a cluster and so has had it.
func (c *call) admitLoaded(obj kinds.Object) error {
	if _, isNode := obj.(*corev1.Node); isNode || obj.GetResourceVersion() != "" {
		return nil
	}
	pod, isPod := obj.(*corev1.Pod)
	if !isPod || pod.Spec.Priority == nil {
		return c.runPlugins(&admission{operation: admissionv1.Create, obj: obj})
	}
	// A pod that states its priority needs no class.
	return c.runPlugins(&admission{operation: admissionv1.Update, obj: obj, old: obj})
}

func (c *call) placeOnce(stored kinds.Object) error {
	if c.table.entries[keyOf(stored)] != nil {
		return apierrors.NewAlreadyExists(c.resource(), stored.GetName())
	}
	c.place(stored)
	return nil
}

// placeAs stores an object that the request's field manager has made.
func (c *call) placeAs(req *Request, stored kinds.Object) error {
	if c.req = req; c.options.ManagedFields {
		if _, err := c.trackCreate(stored); err != nil {
			return err
		}
	}
	c.place(stored)
	return nil
}

// place stores a loaded object, filling in the metadata that it lacks.
func (c *call) place(stored kinds.Object) {
	if stored.GetUID() == "" {
		stored.SetUID(c.newUID())
	}
	if stored.GetCreationTimestamp().Time.IsZero() {
		stored.SetCreationTimestamp(c.now())
	}
	var writes []write
	if !c.options.ManagedFields && len(stored.GetManagedFields()) == 0 {
		w := c.newWrite(nil)
		if w.sent = stored; !c.kind.Custom {
			w.kind = c.table.kind
		}
		writes = []write{w}
	}
	if versionOf(stored) == 0 {
		c.commit(Change{New: stored}, writes)
	} else {
		c.enter(Change{New: stored}, writes)
	}
}

// preparedDefinition is a CustomResourceDefinition's manifest after decoding and validation. Runs share it.
type preparedDefinition struct {
	// manifest keeps the map alive, so that no other can take its address.
	manifest   map[string]any
	obj        *apiextensionsv1.CustomResourceDefinition
	definition *crd.Definition
}

var preparedDefinitions = crd.NewCache[uintptr, *preparedDefinition]()

func (s *Server) loadDefinition(manifest map[string]any, out *Response) error {
	prepared, err := preparedDefinitions.Get(reflect.ValueOf(manifest).Pointer(), func() (*preparedDefinition, error) {
		kind, obj, err := s.Decode(manifest)
		if err != nil {
			return nil, err
		}
		// Its status follows from its spec. Generated manifests carry an empty one.
		if obj, err = s.loader(kind, obj, out).prepareLoaded(obj, false); err != nil {
			return nil, err
		}
		valid := obj.(*apiextensionsv1.CustomResourceDefinition)
		return &preparedDefinition{manifest, valid, crd.Compile(valid)}, nil
	})
	if err != nil {
		return err
	}
	obj := s.acceptNames(prepared.obj)
	if !apihelpers.IsCRDConditionTrue(obj, apiextensionsv1.Established) {
		return fmt.Errorf("the names of %s conflict with another definition's: %s", obj.Name, apihelpers.FindCRDCondition(obj, apiextensionsv1.NamesAccepted).Message)
	}
	if err := s.loader(kinds.Builtin().ByGVK(obj.GroupVersionKind()), obj, out).placeOnce(obj); err != nil {
		return err
	}
	s.define(prepared.definition)
	return nil
}
