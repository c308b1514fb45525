package network

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

//nolint:staticcheck // Deprecated, but served.
type (
	endpoints = corev1.Endpoints
	subset    = corev1.EndpointSubset
)

// Endpoints is the stand-in for the Endpoints controller.
type Endpoints struct{ selection }

// NewEndpoints returns the stand-in.
func NewEndpoints(client actor.Client) *Endpoints { return &Endpoints{selection{Client: client}} }

// Furnish implements [actor.Furnisher].
func (e *Endpoints) Furnish() []kinds.Object {
	return []kinds.Object{&endpoints{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Endpoints"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: apiService, Labels: map[string]string{discoveryv1.LabelSkipMirror: "true"},
		},
		Subsets: []subset{{
			Addresses: []corev1.EndpointAddress{{IP: apiAddress}},
			Ports:     []corev1.EndpointPort{{Name: "https", Port: apiPort, Protocol: corev1.ProtocolTCP}},
		}},
	}}
}

// Observe implements [actor.Actor]. Like the real controller, it does not notice an edit of its own objects.
func (e *Endpoints) Observe(change apiserver.Change) {
	e.observe(change)
	if change.Kind.Resource == actor.Endpoints && change.Deleted {
		e.Wake(actor.Key(change.New))
	}
}

// Turn implements [actor.Actor].
func (e *Endpoints) Turn(key string) error {
	service := actor.ByKey[*corev1.Service](e.Cluster, actor.Services, key)
	stored := actor.ByKey[*endpoints](e.Cluster, actor.Endpoints, key)
	if service == nil && stored != nil && stored.DeletionTimestamp == nil {
		return e.Delete(actor.Endpoints, stored, metav1.DeleteOptions{})
	}
	if !selects(service) {
		return nil
	}
	labels, subsets := inherited(service), e.subsets(service)
	labels["endpoints.kubernetes.io/managed-by"] = "endpoint-controller"
	if stored == nil {
		meta := metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name, Labels: labels}
		return e.Create(actor.Endpoints, &endpoints{ObjectMeta: meta, Subsets: subsets})
	}
	if maps.Equal(stored.Labels, labels) && equality.Semantic.DeepEqual(stored.Subsets, subsets) {
		return nil
	}
	next := stored.DeepCopy()
	next.Labels, next.Subsets = labels, subsets
	return e.Update(actor.Endpoints, next)
}

// subsets has one entry for each set of pods that serves some ports.
func (e *Endpoints) subsets(service *corev1.Service) (all []subset) {
	var ports []corev1.EndpointPort
	serving := map[string][]*corev1.Pod{}
	family, publishesAll := familiesOf(service)[0], service.Spec.PublishNotReadyAddresses
	for _, pod := range e.members(service) {
		if pod.DeletionTimestamp != nil && !publishesAll || addressOf(service, pod, family).IP == "" {
			continue
		}
		own := portsOf(service, pod)
		if len(service.Spec.Ports) == 0 { // A headless Service needs none.
			own = []corev1.EndpointPort{{}}
		}
		for _, port := range own {
			if serving[port.String()] == nil {
				ports = append(ports, port)
			}
			serving[port.String()] = append(serving[port.String()], pod)
		}
	}
	var groups [][]*corev1.Pod
	for _, port := range ports {
		pods := serving[port.String()]
		i := slices.IndexFunc(groups, func(group []*corev1.Pod) bool { return slices.Equal(group, pods) })
		if i < 0 {
			i, groups, all = len(groups), append(groups, pods), append(all, subsetOf(service, pods))
		}
		if port.Port != 0 {
			all[i].Ports = append(all[i].Ports, *port.DeepCopy())
		}
	}
	return all
}

func subsetOf(service *corev1.Service, pods []*corev1.Pod) (s subset) {
	for _, pod := range pods {
		list := &s.NotReadyAddresses
		if actor.Ready(pod) || service.Spec.PublishNotReadyAddresses {
			list = &s.Addresses
		}
		*list = append(*list, addressOf(service, pod, familiesOf(service)[0]))
	}
	byAddress := func(a, b corev1.EndpointAddress) int {
		return cmp.Or(strings.Compare(a.IP, b.IP), cmp.Compare(a.TargetRef.UID, b.TargetRef.UID))
	}
	slices.SortFunc(s.Addresses, byAddress)
	slices.SortFunc(s.NotReadyAddresses, byAddress)
	return s
}
