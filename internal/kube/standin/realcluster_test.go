package standin_test

import (
	"context"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

const (
	// A real state counts as rest once so many looks in a row, a second apart, have found it.
	// Counting looks rather than time keeps a stall of the machine from passing for rest.
	restLooks = 4
	// stuckLooks find a state that differs before it is given up. A missing node's pods take up to 80 s to go.
	stuckLooks = 100
	// hastyLooks replace them once a take has differed.
	hastyLooks = 10
	// maxLooks bounds the wait for a state that keeps changing.
	maxLooks = 240
)

// controlPlane is the real API server, controller manager and scheduler, with the test playing all that runs on nodes.
type controlPlane struct {
	*nodeAgents
	dynamic dynamic.Interface
	caches  map[string]cache.Indexer
}

func startControlPlane(t *testing.T) *controlPlane {
	real := realcluster.Start(t, nil)
	real.Run(t, "kube-controller-manager", "--kube-api-qps=500", "--kube-api-burst=500")
	real.Run(t, "kube-scheduler")
	client := kubernetes.NewForConfigOrDie(real.Config)
	factory := informers.NewSharedInformerFactory(client, 0)
	plane := &controlPlane{dynamic: dynamic.NewForConfigOrDie(real.Config), caches: map[string]cache.Indexer{}}
	for _, c := range compared {
		kind := kinds.Builtin().Named(c.kind)
		plane.caches[kind.Resource] = must(factory.ForResource(kind.GVR())).Informer().GetIndexer()
	}
	plane.nodeAgents = startNodeAgents(t, client, factory)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	plane.awaitServiceAccount(t, metav1.NamespaceDefault)
	return plane
}

func (p *controlPlane) awaitServiceAccount(tb testing.TB, namespace string) {
	if err := wait.PollUntilContextTimeout(tb.Context(), 300*time.Millisecond, maxLooks*time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := p.client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, nil
	}); err != nil {
		tb.Fatalf("the controller manager has not set up namespace %s: %v", namespace, err)
	}
}

// realCluster is one history's view of the control plane.
type realCluster struct {
	*controlPlane
	tb    testing.TB
	world string
	// expected holds the states still to come in the simulation. They only tell when to stop waiting.
	expected []string
	// patience is how many looks in a row may find the same unexpected state.
	patience int
}

func (r *realCluster) create(m manifest) error {
	u := &unstructured.Unstructured{Object: m}
	_, err := r.dynamic.Resource(kinds.Builtin().ByGVK(u.GroupVersionKind()).GVR()).Namespace(u.GetNamespace()).Create(r.tb.Context(), u, metav1.CreateOptions{})
	if err == nil && u.GetKind() == "Namespace" {
		r.awaitServiceAccount(r.tb, u.GetName())
	}
	return err
}

func (r *realCluster) patch(kind *kinds.Kind, namespace, name, subresource string, patch []byte) error {
	var subresources []string
	if subresource != "" {
		subresources = []string{subresource}
	}
	_, err := r.dynamic.Resource(kind.GVR()).Namespace(namespace).Patch(r.tb.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}, subresources...)
	return err
}

func (r *realCluster) delete(kind *kinds.Kind, namespace, name string, opts metav1.DeleteOptions) error {
	return r.dynamic.Resource(kind.GVR()).Namespace(namespace).Delete(r.tb.Context(), name, opts)
}

func (r *realCluster) evict(namespace, name string) error {
	return r.client.CoreV1().Pods(namespace).EvictV1(r.tb.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
}

func (r *realCluster) list(kind *kinds.Kind, namespace string) (all []manifest) {
	for _, obj := range must(r.caches[kind.Resource].ByIndex(cache.NamespaceIndex, namespace)) {
		if name := obj.(metav1.Object).GetName(); !kind.Namespaced && !strings.HasPrefix(name, r.world) && !strings.HasPrefix(name, "pvc-") {
			continue
		}
		m := must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))
		m["apiVersion"], m["kind"] = kind.GVK.ToAPIVersionAndKind()
		all = append(all, m)
	}
	return all
}

func (r *realCluster) settle(describe func() string) string {
	want := r.expected[0]
	r.expected = r.expected[1:]
	return r.await(describe, want)
}

// await returns the state once it rests as wanted, or else as it is when patience runs out.
func (r *realCluster) await(describe func() string, want string) (state string) {
	for looks, same := 0, 0; looks < maxLooks && same < r.patience; looks++ {
		if now := describe(); now != state {
			state, same = now, 0
		}
		if same++; state == want && same == restLooks {
			return state
		}
		time.Sleep(time.Second)
	}
	r.patience = hastyLooks
	return state
}
