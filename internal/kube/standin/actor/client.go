package actor

import (
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const (
	// Latency is how long a stand-in takes to react to a change.
	Latency = 10 * time.Millisecond
	// Burst is how many objects one turn creates or deletes, so that others can act in between.
	Burst = 4
)

// BurstAmong is Burst for a turn that has had to look at n objects. It grows with n so that
// working through all of them takes a bounded number of such looks.
func BurstAmong(n int) int { return max(Burst, n/16) }

// Client is one stand-in's access to the cluster.
type Client struct {
	*Cluster
	Name string
	// Manager is the field manager of the real component.
	Manager string
}

// Wake asks for a turn after the usual latency.
func (c Client) Wake(key string) { c.WakeAfter(key, Latency) }

// WakeAfter asks for a turn after d.
func (c Client) WakeAfter(key string, d time.Duration) { c.Schedule(c.Name, key, c.Now().Add(d)) }

// Due reports whether the time has come, and asks for a turn then if it has not.
func (c Client) Due(key string, at time.Time) bool {
	if c.Now().Before(at) {
		c.Schedule(c.Name, key, at)
		return false
	}
	return true
}

// Stamp returns the present as the API stores it.
func (c Client) Stamp() metav1.Time { return metav1.NewTime(c.Now().Truncate(time.Second)) }

// Send makes a request about a resource. The server takes over its body.
func (c Client) Send(resource string, req apiserver.Request) error {
	req.Kind, req.UserAgent = c.Store.Kinds().Named(resource), c.Manager
	if res := c.Do(c.Name, &req); res.Err != nil {
		return res.Err
	}
	return nil
}

// ErrNamespaceTerminating is a refusal to create that there is no point in reporting or retrying.
var ErrNamespaceTerminating = errors.New("the namespace is being deleted")

// Create stores a new object.
func (c Client) Create(resource string, obj kinds.Object) error {
	if namespace := c.Store.Get(Namespaces, "", obj.GetNamespace()); namespace != nil && namespace.GetDeletionTimestamp() != nil {
		return ErrNamespaceTerminating
	}
	return c.Send(resource, apiserver.Request{Verb: apiserver.Create, Namespace: obj.GetNamespace(), Body: obj})
}

// Update replaces an object with a changed copy.
func (c Client) Update(resource string, obj kinds.Object) error { return c.Put(resource, "", obj) }

// UpdateStatus replaces an object's status with that of a changed copy.
func (c Client) UpdateStatus(resource string, obj kinds.Object) error {
	return c.Put(resource, "status", obj)
}

// Put updates a subresource.
func (c Client) Put(resource, subresource string, obj kinds.Object) error {
	return c.Send(resource, apiserver.Request{
		Verb: apiserver.Update, Subresource: subresource, Namespace: obj.GetNamespace(), Name: obj.GetName(), Body: obj,
	})
}

// Delete deletes that very object, and no later one of its name.
func (c Client) Delete(resource string, obj metav1.Object, opts metav1.DeleteOptions) error {
	opts.Preconditions = metav1.NewUIDPreconditions(string(obj.GetUID()))
	return c.Send(resource, apiserver.Request{Verb: apiserver.Delete, Namespace: obj.GetNamespace(), Name: obj.GetName(), Delete: opts})
}

// Node returns the stored node, or nil.
func (c *Cluster) Node(name string) *corev1.Node { return Get[*corev1.Node](c, Nodes, "", name) }

// OwnerKind returns the kind that a reference names, or nil if it is not served.
func (c *Cluster) OwnerKind(ref *metav1.OwnerReference) *kinds.Kind {
	return c.Store.Kinds().ByGVK(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
}

// Owner returns the object that a dependent in the namespace refers to, or nil.
func (c *Cluster) Owner(namespace string, ref *metav1.OwnerReference) kinds.Object {
	if ref == nil {
		return nil
	}
	kind := c.OwnerKind(ref)
	if kind == nil {
		return nil
	}
	if !kind.Namespaced {
		namespace = ""
	}
	if owner := c.Store.Get(kind.Resource, namespace, ref.Name); owner != nil && owner.GetUID() == ref.UID {
		return owner
	}
	return nil
}

// Get returns a stored object, or nil.
func Get[T kinds.Object](c *Cluster, resource, namespace, name string) T {
	obj, _ := c.Store.Get(resource, namespace, name).(T)
	return obj
}

// ByKey returns the stored object that has the [Key], or nil.
func ByKey[T kinds.Object](c *Cluster, resource, key string) T {
	namespace, name, _ := strings.Cut(key, "/")
	return Get[T](c, resource, namespace, name)
}

// Key names an object within its resource.
func Key(obj metav1.Object) string { return obj.GetNamespace() + "/" + obj.GetName() }

// ControlledBy returns the owner references of an object that has just this controller.
func ControlledBy(owner kinds.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

// Sides returns the object before and after a change. Either is nil where it did not exist.
func Sides[T kinds.Object](change apiserver.Change) (before, after T) {
	before, _ = change.Old.(T)
	if !change.Deleted {
		after, _ = change.New.(T)
	}
	return before, after
}

// Doubled returns first, doubled so many times, but at most limit.
func Doubled(first time.Duration, times int, limit time.Duration) time.Duration {
	return min(first<<min(times, 20), limit)
}
