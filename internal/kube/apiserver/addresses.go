package apiserver

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const (
	firstNodePort, lastNodePort = 30000, 32767
	// Allocation leaves the lowest addresses and ports to those who ask for them by number.
	reservedAddresses, reservedPorts = 17, 86
)

// serviceRange holds the default ranges of kube-apiserver, envtest and kubeadm, so that any of their addresses can be asked for.
var serviceRange = netip.MustParsePrefix("10.0.0.0/8")

// address is a cluster IP or a node port.
type address struct {
	ip   string
	port int32
}

// addressBook is the set of addresses that stored Services hold.
type addressBook map[address]bool

func addressesOf(obj kinds.Object) (held []address) {
	service, ok := obj.(*corev1.Service)
	if !ok {
		return nil
	}
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		held = append(held, address{ip: ip})
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			held = append(held, address{port: port.NodePort})
		}
	}
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		held = append(held, address{port: port})
	}
	return held
}

func (b *addressBook) observe(change Change) {
	if *b == nil {
		*b = addressBook{}
	}
	for _, a := range addressesOf(change.Old) {
		delete(*b, a)
	}
	if !change.Deleted {
		for _, a := range addressesOf(change.New) {
			(*b)[a] = true
		}
	}
}

// checkFree catches an address that another request took while this one waited for a webhook.
func (b addressBook) checkFree(obj, old kinds.Object) error {
	for _, a := range addressesOf(obj) {
		if b[a] && !slices.Contains(addressesOf(old), a) {
			return apierrors.NewConflict(corev1.Resource(services), obj.GetName(), errors.New("its address was allocated to another Service meanwhile"))
		}
	}
	return nil
}

func (s *Server) spokenFor(a address) bool { return s.addresses[a] || slices.Contains(s.promised, a) }

// allocate gives a Service its IP family, cluster IP and node ports, and checks those that it asks for.
func (c *call) allocate(obj, old kinds.Object) error {
	spec := &obj.(*corev1.Service).Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	own := addressesOf(old)
	if err := invalid(obj, chooseFamilies(spec)); err != nil && !c.loading() {
		return err
	}
	if err := c.allocateIP(obj.(*corev1.Service), own); err != nil {
		return err
	}
	return c.allocatePorts(obj.(*corev1.Service), own)
}

// isManual reports whether a Service's endpoints are given by hand, so that it may be of any family.
func isManual(spec *corev1.ServiceSpec) bool {
	return spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0
}

// chooseFamilies follows a cluster that has only IPv4.
func chooseFamilies(spec *corev1.ServiceSpec) (errs field.ErrorList) {
	if ptr.Deref(spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicySingleStack || spec.IPFamilyPolicy == nil && !isManual(spec) {
		const why = "must be 'RequireDualStack' or 'PreferDualStack' when multiple "
		if at := field.NewPath("spec", "ipFamilyPolicy"); len(spec.ClusterIPs) == 2 {
			return field.ErrorList{field.Invalid(at, corev1.IPFamilyPolicySingleStack, why+"cluster IPs are specified")}
		} else if len(spec.IPFamilies) == 2 && spec.IPFamilies[0] != spec.IPFamilies[1] {
			return field.ErrorList{field.Invalid(at, corev1.IPFamilyPolicySingleStack, why+"IP families are specified")}
		}
	}
	if isManual(spec) {
		policy := ptr.Deref(spec.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
		spec.IPFamilyPolicy = &policy
		if len(spec.IPFamilies) == 0 {
			spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
		}
		if len(spec.IPFamilies) == 1 && policy != corev1.IPFamilyPolicySingleStack {
			other := corev1.IPv6Protocol
			if spec.IPFamilies[0] == other {
				other = corev1.IPv4Protocol
			}
			spec.IPFamilies = []corev1.IPFamily{spec.IPFamilies[0], other}
		}
		return nil
	}
	spec.IPFamilyPolicy = ptr.To(ptr.Deref(spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack))
	if *spec.IPFamilyPolicy == corev1.IPFamilyPolicyRequireDualStack {
		errs = append(errs, field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), spec.IPFamilyPolicy, "this cluster is not configured for dual-stack services"))
	}
	for i, text := range spec.ClusterIPs {
		if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() && len(spec.IPFamilies) <= i {
			errs = append(errs, field.Invalid(field.NewPath("spec", "clusterIPs").Index(i), spec.ClusterIPs, "IPv6 is not configured on this cluster"))
		}
	}
	if at := slices.Index(spec.IPFamilies, corev1.IPv6Protocol); at >= 0 {
		errs = append(errs, field.Invalid(field.NewPath("spec", "ipFamilies").Index(at), corev1.IPv6Protocol, "not configured on this cluster"))
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	return errs
}

func (c *call) allocateIP(service *corev1.Service, own []address) error {
	spec := &service.Spec
	if spec.ClusterIP == "" && len(spec.ClusterIPs) == 0 {
		// A random start, as on a real server, keeps a recreated Service from getting its old address back.
		ip := netip.AddrFrom4([4]byte{10, 0, 0, byte(reservedAddresses + c.random.IntN(255-reservedAddresses))})
		for c.spokenFor(address{ip: ip.String()}) {
			ip = ip.Next()
		}
		spec.ClusterIP, spec.ClusterIPs = ip.String(), []string{ip.String()}
		return nil
	}
	ip, err := netip.ParseAddr(spec.ClusterIP)
	if err != nil || slices.ContainsFunc(own, func(a address) bool { return a.ip != "" }) {
		return nil // It is headless, or validation will refuse the address, its absence or the change.
	}
	var problem string
	switch {
	case c.addresses[address{ip: spec.ClusterIP}]:
		problem = "provided IP is already allocated"
	case !serviceRange.Contains(ip) && !c.loading():
		problem = "the provided network does not match the current range"
	default:
		return nil
	}
	return invalid(service, field.ErrorList{field.Invalid(field.NewPath("spec", "clusterIPs"), spec.ClusterIPs, fmt.Sprintf("failed to allocate IP %s: %s", ip, problem))})
}

func (c *call) allocatePorts(service *corev1.Service, own []address) error {
	spec := &service.Spec
	if spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	settle := func(port *int32, path *field.Path, repeated bool) error {
		var problem string
		switch asked := (address{port: *port}); {
		case *port == 0:
			return c.pickPort(port, service)
		case slices.Contains(own, asked):
			return nil
		case c.addresses[asked], repeated && own == nil:
			problem = "provided port is already allocated"
		case (*port < firstNodePort || *port > lastNodePort) && !c.loading():
			problem = fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort)
		default:
			return nil
		}
		return invalid(service, field.ErrorList{field.Invalid(path, *port, problem)})
	}
	automatic := spec.Type == corev1.ServiceTypeNodePort || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		if port.NodePort == 0 && !automatic {
			continue
		}
		// One port under two protocols shares a node port.
		if twin := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.NodePort != 0 }); port.NodePort == 0 && twin >= 0 {
			port.NodePort = spec.Ports[twin].NodePort
		}
		repeated := slices.ContainsFunc(spec.Ports[:i], func(p corev1.ServicePort) bool { return p.NodePort == port.NodePort && p.Port != port.Port })
		if err := settle(&port.NodePort, field.NewPath("spec", "ports").Index(i).Child("nodePort"), repeated); err != nil {
			return err
		}
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		return settle(&spec.HealthCheckNodePort, field.NewPath("spec", "healthCheckNodePort"), false)
	}
	return nil
}

func (c *call) pickPort(port *int32, service *corev1.Service) error {
	const count = lastNodePort - firstNodePort + 1
	start, taken := reservedPorts+c.random.Int32N(count-reservedPorts), addressesOf(service)
	for i := range int32(count) {
		if free := (address{port: firstNodePort + (start+i)%count}); !c.spokenFor(free) && !slices.Contains(taken, free) {
			*port = free.port
			return nil
		}
	}
	return apierrors.NewInternalError(errors.New("failed to allocate a nodePort: range is full"))
}
