// Package defaults stands in for the controllers that give every namespace its default ServiceAccount
// and the ConfigMap kube-root-ca.crt.
package defaults

import (
	_ "embed"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// authority is a certificate for controllers to parse. Its key was not kept.
//
//go:embed ca.crt
var authority string

const descriptionKey = "kubernetes.io/description"

// description is the real publisher's annotation.
const description = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal " +
	"endpoints such as the internal service IP or kubernetes.default.svc. No other usage is guaranteed across " +
	"distributions of Kubernetes clusters."

// Publisher keeps one object in every namespace. Its keys are the namespaces' names.
type Publisher struct {
	actor.Client
	resource, name string
	build          func(metav1.ObjectMeta) kinds.Object
	// repaired returns a corrected copy of an object that has been changed, or nil.
	repaired func(kinds.Object) kinds.Object
}

// NewServiceAccounts returns the stand-in for the ServiceAccount controller.
func NewServiceAccounts(client actor.Client) *Publisher {
	build := func(meta metav1.ObjectMeta) kinds.Object {
		return &corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: meta}
	}
	return &Publisher{client, actor.ServiceAccounts, "default", build, func(kinds.Object) kinds.Object { return nil }}
}

// NewRootCA returns the stand-in for the publisher of kube-root-ca.crt.
func NewRootCA(client actor.Client) *Publisher {
	p := &Publisher{Client: client, resource: actor.ConfigMaps, name: actor.RootCA}
	data := map[string]string{"ca.crt": authority}
	p.build = func(meta metav1.ObjectMeta) kinds.Object {
		meta.Annotations = map[string]string{descriptionKey: description}
		return &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta, Data: maps.Clone(data),
		}
	}
	p.repaired = func(obj kinds.Object) kinds.Object {
		stored := obj.(*corev1.ConfigMap)
		if maps.Equal(stored.Data, data) && stored.Annotations[descriptionKey] != "" {
			return nil
		}
		next := stored.DeepCopy()
		next.Data = maps.Clone(data)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, descriptionKey, description)
		return next
	}
	return p
}

// Furnish implements [actor.Furnisher].
func (p *Publisher) Furnish() (objects []kinds.Object) {
	for _, namespace := range p.Store.List(actor.Namespaces, "") {
		if p.lacks(namespace) {
			objects = append(objects, p.build(metav1.ObjectMeta{Namespace: namespace.GetName(), Name: p.name}))
		}
	}
	return objects
}

func (p *Publisher) lacks(namespace kinds.Object) bool {
	return namespace.GetDeletionTimestamp() == nil && p.Store.Get(p.resource, namespace.GetName(), p.name) == nil
}

// Observe implements [actor.Actor]. An object that a scenario begins with stands until it is changed.
func (p *Publisher) Observe(change apiserver.Change) {
	switch resource, obj := change.Kind.Resource, change.New; {
	case resource == actor.Namespaces && !change.Deleted && p.lacks(obj):
		p.Wake(obj.GetName())
	case resource == p.resource && obj.GetName() == p.name && change.Old != nil:
		p.Wake(obj.GetNamespace())
	}
}

// Turn implements [actor.Actor].
func (p *Publisher) Turn(name string) error {
	namespace := p.Store.Get(actor.Namespaces, "", name)
	if namespace == nil {
		return nil
	}
	if p.lacks(namespace) {
		return p.Create(p.resource, p.build(metav1.ObjectMeta{Namespace: name, Name: p.name}))
	}
	if stored := p.Store.Get(p.resource, name, p.name); stored != nil {
		if next := p.repaired(stored); next != nil {
			return p.Update(p.resource, next)
		}
	}
	return nil
}
