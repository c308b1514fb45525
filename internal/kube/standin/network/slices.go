package network

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	sliceManager  = "endpointslice-controller.k8s.io"
	mirrorManager = "endpointslicemirroring-controller.k8s.io"
	perSlice      = 100
)

type slice = discoveryv1.EndpointSlice

// Slices is the stand-in for the EndpointSlice controller, and for the one that mirrors hand-made Endpoints.
type Slices struct {
	selection
	// names holds the slices' names by their manager and their Service's key.
	names actor.Groups[managed, string]
}

type managed struct{ manager, service string }

// NewSlices returns the stand-in.
func NewSlices(client actor.Client) *Slices { return &Slices{selection: selection{Client: client}} }

// Furnish implements [actor.Furnisher].
func (s *Slices) Furnish() []kinds.Object {
	return []kinds.Object{&slice{
		TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: apiService, Generation: 1,
			Labels: map[string]string{discoveryv1.LabelServiceName: apiService},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{{
			Addresses: []string{apiAddress}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		}},
		Ports: slicePorts([]corev1.EndpointPort{{Name: "https", Port: apiPort, Protocol: corev1.ProtocolTCP}}),
	}}
}

func managerOf(s *slice) managed {
	if s != nil {
		if manager := s.Labels[discoveryv1.LabelManagedBy]; manager == sliceManager || manager == mirrorManager {
			return managed{manager, s.Namespace + "/" + s.Labels[discoveryv1.LabelServiceName]}
		}
	}
	return managed{}
}

// Observe implements [actor.Actor].
func (s *Slices) Observe(change apiserver.Change) {
	s.observe(change)
	switch change.Kind.Resource {
	case actor.EndpointSlices:
		before, after := actor.Sides[*slice](change)
		from, to := managerOf(before), managerOf(after)
		s.names.Move(change.New.GetName(), from, to)
		for _, m := range [...]managed{from, to} {
			if m.service != "" {
				s.Wake(m.service)
			}
		}
	case actor.Endpoints, actor.Services:
		key := actor.Key(change.New)
		if _, source := s.mirrored(key); source != nil || len(s.names[managed{mirrorManager, key}]) > 0 {
			s.Wake(key)
		}
	}
}

// mirrored returns a Service and, if its slices are to be copies of them, its Endpoints.
func (s *Slices) mirrored(key string) (*corev1.Service, *endpoints) {
	service := actor.ByKey[*corev1.Service](s.Cluster, actor.Services, key)
	source := actor.ByKey[*endpoints](s.Cluster, actor.Endpoints, key)
	if service == nil || len(service.Spec.Selector) > 0 || source == nil ||
		source.Labels[discoveryv1.LabelSkipMirror] == "true" ||
		metav1.HasAnnotation(source.ObjectMeta, "control-plane.alpha.kubernetes.io/leader") {
		return service, nil
	}
	return service, source
}

// Turn implements [actor.Actor]. A Service that goes, or loses its selector, keeps the slices of its pods.
func (s *Slices) Turn(key string) error {
	service, source := s.mirrored(key)
	if err := s.write(managed{mirrorManager, key}, source, mirror(source)); err != nil || !selects(service) {
		return err
	}
	return s.write(managed{sliceManager, key}, service, s.ofPods(service))
}

// sorter puts endpoints into slices, by family and ports.
type sorter struct {
	labels map[string]string
	all    []*slice
	open   map[string]*slice
}

func (s *sorter) add(family corev1.IPFamily, ports []corev1.EndpointPort, endpoints ...discoveryv1.Endpoint) {
	id := fmt.Sprint(family, (&subset{Ports: ports}).String())
	into := s.open[id]
	if into == nil || len(into.Endpoints) == perSlice {
		into = &slice{AddressType: discoveryv1.AddressType(family), Ports: slicePorts(ports)}
		into.Labels = maps.Clone(s.labels)
		s.all, s.open[id] = append(s.all, into), into
	}
	into.Endpoints = append(into.Endpoints, endpoints...)
}

func newSorter(labels map[string]string, manager, service string) *sorter {
	labels[discoveryv1.LabelManagedBy], labels[discoveryv1.LabelServiceName] = manager, service
	return &sorter{labels: labels, open: map[string]*slice{}}
}

func slicePorts(ports []corev1.EndpointPort) (all []discoveryv1.EndpointPort) {
	for _, port := range ports {
		port := port.DeepCopy()
		all = append(all, discoveryv1.EndpointPort{
			Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol,
		})
	}
	return all
}

func endpointAt(address corev1.EndpointAddress, ready bool) discoveryv1.Endpoint {
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{address.IP}, Conditions: discoveryv1.EndpointConditions{Ready: &ready},
		NodeName: address.NodeName, TargetRef: address.TargetRef,
	}
	if address.Hostname != "" {
		endpoint.Hostname = &address.Hostname
	}
	return endpoint
}

func (s *Slices) ofPods(service *corev1.Service) []*slice {
	sorted, pods := newSorter(inherited(service), sliceManager, service.Name), s.members(service)
	for _, family := range familiesOf(service) {
		before := len(sorted.all)
		for _, pod := range pods {
			address, node := addressOf(service, pod, family), s.Node(pod.Spec.NodeName)
			if address.IP == "" || node == nil && !service.Spec.PublishNotReadyAddresses {
				continue
			}
			serving, terminating := actor.Ready(pod), pod.DeletionTimestamp != nil
			endpoint := endpointAt(address, service.Spec.PublishNotReadyAddresses || serving && !terminating)
			endpoint.Conditions.Serving, endpoint.Conditions.Terminating = &serving, &terminating
			if node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
				endpoint.Zone = new(node.Labels[corev1.LabelTopologyZone])
			}
			endpoint.Hints = hints(service, &endpoint)
			sorted.add(family, portsOf(service, pod), endpoint)
		}
		if len(sorted.all) == before { // An empty slice shows that the Service has been seen.
			sorted.add(family, nil)
		}
	}
	return sorted.all
}

func hints(service *corev1.Service, endpoint *discoveryv1.Endpoint) *discoveryv1.EndpointHints {
	distribution := ptr.Deref(service.Spec.TrafficDistribution, "")
	var hints discoveryv1.EndpointHints
	if distribution != "" && endpoint.Zone != nil {
		hints.ForZones = []discoveryv1.ForZone{{Name: *endpoint.Zone}}
	}
	if distribution == corev1.ServiceTrafficDistributionPreferSameNode && endpoint.NodeName != nil {
		hints.ForNodes = []discoveryv1.ForNode{{Name: *endpoint.NodeName}}
	}
	if !*endpoint.Conditions.Ready || hints.ForZones == nil && hints.ForNodes == nil {
		return nil
	}
	return &hints
}

// mirror returns the slices for Endpoints, which may be nil.
func mirror(source *endpoints) []*slice {
	if source == nil {
		return nil
	}
	source = source.DeepCopy()
	if source.Labels == nil {
		source.Labels = map[string]string{}
	}
	delete(source.Annotations, corev1.EndpointsLastChangeTriggerTime)
	delete(source.Annotations, corev1.LastAppliedConfigAnnotation)
	sorted := newSorter(source.Labels, mirrorManager, source.Name)
	for _, subset := range source.Subsets {
		for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			sorted.add(familyOf(address.IP), subset.Ports, endpointAt(address, i < len(subset.Addresses)))
		}
	}
	for _, one := range sorted.all {
		one.Annotations = maps.Clone(source.Annotations)
	}
	return sorted.all
}

// write makes a manager's slices for a Service the wanted ones, reusing those that it has.
func (s *Slices) write(m managed, owner kinds.Object, wanted []*slice) error {
	var spare []*slice
	namespace, _, _ := strings.Cut(m.service, "/")
	for _, name := range actor.Sorted(s.names[m]) {
		if stored := actor.Get[*slice](s.Cluster, actor.EndpointSlices, namespace, name); stored.DeletionTimestamp == nil {
			spare = append(spare, stored)
		}
	}
	take := func(want *slice, suits func(a, b *slice) bool) *slice {
		for i, stored := range spare {
			if stored.AddressType == want.AddressType && metav1.IsControlledBy(stored, owner) && suits(stored, want) {
				spare = slices.Delete(spare, i, i+1)
				return stored
			}
		}
		return nil
	}
	wanted = slices.DeleteFunc(wanted, func(want *slice) bool { return take(want, sameSlice) != nil })
	for _, want := range wanted {
		var err error
		if stored := take(want, func(_, _ *slice) bool { return true }); stored != nil {
			next := stored.DeepCopy()
			next.Labels, next.Annotations, next.Ports, next.Endpoints = want.Labels, want.Annotations, want.Ports, want.Endpoints
			err = s.Update(actor.EndpointSlices, next)
		} else if owner.GetDeletionTimestamp() == nil {
			want.Namespace, want.GenerateName = owner.GetNamespace(), owner.GetName()+"-"
			want.OwnerReferences = actor.ControlledBy(owner)
			err = s.Create(actor.EndpointSlices, want)
		}
		if err != nil {
			return err
		}
	}
	for _, stored := range spare {
		if err := s.Delete(actor.EndpointSlices, stored, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// sameSlice compares annotations only for a mirror: others may annotate the slices of pods.
func sameSlice(stored, want *slice) bool {
	return maps.Equal(stored.Labels, want.Labels) && equality.Semantic.DeepEqual(stored.Ports, want.Ports) &&
		equality.Semantic.DeepEqual(stored.Endpoints, want.Endpoints) &&
		(want.Labels[discoveryv1.LabelManagedBy] == sliceManager || maps.Equal(stored.Annotations, want.Annotations))
}
