package network

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	cleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"
	provisioning     = 5 * time.Second
	// balancerAddresses is how many addresses of 198.18.0.0/16, a range for tests, are given out.
	balancerAddresses = 256 * 250
)

// Balancers is the stand-in for a cloud's controller of Services of type LoadBalancer.
type Balancers struct {
	actor.Client
	// ordered says since when each balancer has been in the making.
	ordered map[types.UID]time.Time
	inUse   actor.Counts[string]
}

// NewBalancers returns the stand-in.
func NewBalancers(client actor.Client) *Balancers {
	return &Balancers{Client: client, ordered: map[types.UID]time.Time{}}
}

// balanced reports whether a Service is the cloud's to look after. One with a class is someone else's.
func balanced(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil &&
		service.DeletionTimestamp == nil
}

// Observe implements [actor.Actor].
func (b *Balancers) Observe(change apiserver.Change) {
	if change.Kind.Resource != actor.Services {
		return
	}
	before, after := actor.Sides[*corev1.Service](change)
	b.count(before, -1)
	b.count(after, 1)
	if after == nil || !balanced(after) {
		delete(b.ordered, change.New.GetUID())
	}
	if after != nil && (balanced(after) || slices.Contains(after.Finalizers, cleanupFinalizer)) {
		b.Wake(actor.Key(after))
	}
}

func (b *Balancers) count(service *corev1.Service, n int) {
	if service != nil {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			b.inUse.Add(ingress.IP, n)
		}
	}
}

// Turn implements [actor.Actor]. An address that is there already stands.
func (b *Balancers) Turn(key string) error {
	service := actor.ByKey[*corev1.Service](b.Cluster, actor.Services, key)
	if service == nil {
		return nil
	}
	next, held := service.DeepCopy(), slices.Contains(service.Finalizers, cleanupFinalizer)
	switch {
	case !balanced(service) && held && service.Spec.LoadBalancerClass == nil:
		next.Finalizers = actor.Without(next.Finalizers, cleanupFinalizer)
		return b.Update(actor.Services, next)
	case !balanced(service) || len(service.Status.LoadBalancer.Ingress) > 0:
		return nil
	case !held:
		next.Finalizers = append(next.Finalizers, cleanupFinalizer)
		return b.Update(actor.Services, next)
	}
	b.ordered[service.UID] = cmp.Or(b.ordered[service.UID], b.Now())
	if !b.Due(key, b.ordered[service.UID].Add(provisioning)) {
		return nil
	}
	next.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{
		IP: cmp.Or(service.Spec.LoadBalancerIP, b.address(key)), IPMode: new(corev1.LoadBalancerIPModeVIP),
	}}
	return b.UpdateStatus(actor.Services, next)
}

// address follows from the name, so that a Service has the same one whatever faults came before.
func (b *Balancers) address(key string) (ip string) {
	first := int(crc32.ChecksumIEEE([]byte(key)) % balancerAddresses)
	for i := range balancerAddresses {
		n := (first + i) % balancerAddresses
		if ip = fmt.Sprintf("198.18.%d.%d", n/250, n%250+1); b.inUse[ip] == 0 {
			break
		}
	}
	return ip
}
