package standin_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin"
)

// cluster is a simulated or real one, as far as a history needs it.
type cluster interface {
	create(m manifest) error
	patch(kind *kinds.Kind, namespace, name, subresource string, patch []byte) error
	delete(kind *kinds.Kind, namespace, name string, opts metav1.DeleteOptions) error
	evict(namespace, name string) error
	list(kind *kinds.Kind, namespace string) []manifest
	setKubelet(node string, running bool)
	// settle returns a description of the cluster once it has come to rest.
	settle(describe func() string) string
}

// world is one history's part of a cluster: a namespace, and the cluster-scoped objects whose names begin with its name.
// In manifests and names, "@" stands for that name.
type world struct {
	testing.TB
	cluster
	name string
	// showNodes makes pods' nodes part of the state. It is for histories that leave the scheduler no choice.
	showNodes bool
	// showDefaults makes what every namespace has part of the state.
	showDefaults bool
	// stale is a kind that is left out of the state.
	stale  string
	states []string
}

func (w *world) check(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) expand(s string) string { return strings.ReplaceAll(s, "@", w.name) }

// create makes objects, and keeps their pods on the world's own nodes.
func (w *world) create(manifests ...manifest) {
	w.Helper()
	for _, m := range manifests {
		var u unstructured.Unstructured
		w.check(kjson.Unmarshal([]byte(w.expand(text(m))), &u.Object))
		if kinds.Builtin().ByGVK(u.GroupVersionKind()).Namespaced {
			u.SetNamespace(w.name)
		}
		set := func(value any, path ...string) { w.check(unstructured.SetNestedField(u.Object, value, path...)) }
		switch u.GetKind() {
		case "Node":
			set(w.name, "metadata", "labels", "world")
			set(u.GetName(), "metadata", "labels", corev1.LabelHostname)
		case "Pod":
			set(w.name, "spec", "nodeSelector", "world")
			set(false, "spec", "automountServiceAccountToken")
		case "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job":
			set(w.name, "spec", "template", "spec", "nodeSelector", "world")
			set(false, "spec", "template", "spec", "automountServiceAccountToken")
		}
		w.check(w.cluster.create(u.Object))
	}
}

// locate resolves "kind/name".
func (w *world) locate(object string) (kind *kinds.Kind, namespace, name string) {
	resource, name, _ := strings.Cut(w.expand(object), "/")
	if kind = kinds.Builtin().Named(resource); kind.Namespaced {
		namespace = w.name
	}
	return kind, namespace, name
}

func (w *world) patch(object, fields string) {
	w.Helper()
	kind, namespace, name := w.locate(object)
	var subresource string
	if strings.HasPrefix(fields, "status:") {
		subresource = "status"
	}
	w.check(w.cluster.patch(kind, namespace, name, subresource, toJSON(w.expand(fields))))
}

func (w *world) delete(object string, policy ...metav1.DeletionPropagation) {
	w.Helper()
	kind, namespace, name := w.locate(object)
	w.check(w.cluster.delete(kind, namespace, name, metav1.DeleteOptions{PropagationPolicy: new(cmp.Or(append(policy, metav1.DeletePropagationBackground)...))}))
}

// find returns the first object of a kind whose name begins so.
func (w *world) find(prefix string) *unstructured.Unstructured {
	w.Helper()
	kind, namespace, name := w.locate(prefix)
	for _, m := range w.list(kind, namespace) {
		if u := (&unstructured.Unstructured{Object: m}); strings.HasPrefix(u.GetName(), name) {
			return u
		}
	}
	w.Fatalf("there is no %s", prefix)
	return nil
}

// ownedBy is the layer that gives an object owners, which it blocks.
func (w *world) ownedBy(owners ...string) string {
	var refs []metav1.OwnerReference
	for _, owner := range owners {
		u := w.find(owner)
		refs = append(refs, metav1.OwnerReference{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Name: u.GetName(), UID: u.GetUID(), BlockOwnerDeletion: new(true)})
	}
	return "metadata: {ownerReferences: " + text(refs) + "}"
}

func (w *world) nodes(names ...string) {
	w.Helper()
	for _, name := range names {
		w.create(node("@-" + name))
	}
}

// settle waits for rest, and adds the state then to those that are compared.
func (w *world) settle() { w.states = append(w.states, w.cluster.settle(w.describe)) }

// settleBut is settle without a kind whose state a race in the real control plane often decides.
func (w *world) settleBut(kind string) {
	w.stale = kind
	w.settle()
	w.stale = ""
}

// mayBeRefused lets the server refuse stand-ins' requests with this in its message.
func (w *world) mayBeRefused(message string) {
	if s, ok := w.cluster.(simulated); ok {
		s.expected = message
	}
}

// simulated is a cluster of stand-ins.
type simulated struct{ *host }

func (s simulated) send(req apiserver.Request) error {
	if res := s.Do("", &req); res.Err != nil {
		return res.Err
	}
	return nil
}

func (s simulated) create(m manifest) error {
	kind, obj, err := s.server.Decode(m)
	if err != nil {
		return err
	}
	if kind.Namespaced {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault))
	}
	return s.send(apiserver.Request{Verb: apiserver.Create, Kind: kind, Namespace: obj.GetNamespace(), Body: obj})
}

func (s simulated) patch(kind *kinds.Kind, namespace, name, subresource string, patch []byte) error {
	return s.send(apiserver.Request{Verb: apiserver.Patch, Kind: kind, Subresource: subresource, Namespace: namespace, Name: name, PatchType: types.MergePatchType, Patch: patch})
}

func (s simulated) delete(kind *kinds.Kind, namespace, name string, opts metav1.DeleteOptions) error {
	return s.send(apiserver.Request{Verb: apiserver.Delete, Kind: kind, Namespace: namespace, Name: name, Delete: opts})
}

func (s simulated) evict(namespace, name string) error {
	return s.send(apiserver.Request{
		Verb: apiserver.Create, Kind: kinds.Builtin().Named("pods"), Subresource: "eviction", Namespace: namespace, Name: name,
		Body: &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}},
	})
}

func (s simulated) list(kind *kinds.Kind, namespace string) (all []manifest) {
	for _, obj := range s.server.List(kind.Resource, namespace) {
		all = append(all, must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj)))
	}
	return all
}

func (s simulated) setKubelet(node string, running bool) {
	if running {
		s.set.StartKubelet(node)
	} else {
		s.set.StopKubelet(node)
	}
}

// settle does not wait for timers that a test of the real cluster has no time for.
func (s simulated) settle(describe func() string) string {
	s.quietFor(70 * time.Second)
	return describe()
}

// simulate returns a world in the default namespace of a cluster that is loaded with the manifests.
func simulate(tb testing.TB, opts standin.Options, manifests ...manifest) (*world, *host) {
	tb.Helper()
	opts.Pods = append(opts.Pods, byImage...)
	h := newHost(tb, opts, manifests...)
	tb.Cleanup(func() {
		if len(h.refused)+len(h.notModelled) > 0 {
			tb.Errorf("refused: %q\nnot modelled: %q", h.refused, h.notModelled)
		}
	})
	return &world{TB: tb, cluster: simulated{h}, name: metav1.NamespaceDefault}, h
}
