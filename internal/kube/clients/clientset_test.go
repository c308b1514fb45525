package clients_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	clienttesting "k8s.io/client-go/testing"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
)

const guardedPods = `
- {apiVersion: v1, kind: Pod, metadata: {name: guarded, labels: {app: db}}, spec: {nodeName: a, containers: [{name: a, image: a}]},
   status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, generation: 1}, spec: {minAvailable: 1, selector: {matchLabels: {app: db}}},
   status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
   template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
`

// transcript has all that a client was told.
type transcript []any

func (t *transcript) add(result any, err error) {
	if err != nil {
		result = fmt.Sprintf("%s: %v", apierrors.ReasonForError(err), err)
	}
	*t = append(*t, result)
}

func clientsetTranscript(ctx context.Context, c kubernetes.Interface) (out transcript) {
	pods, named := c.CoreV1().Pods("default"), func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: "default"}
	}
	watcher := must(pods.Watch(ctx, metav1.ListOptions{LabelSelector: "app=web"}))
	defer watcher.Stop()

	sent := newPod("a")
	sent.Annotations, sent.Finalizers = map[string]string{}, []string{}
	created := must(pods.Create(ctx, sent, metav1.CreateOptions{}))
	out.add(sent, nil)
	out.add(created, nil)
	out.add(pods.Create(ctx, newPod("a"), metav1.CreateOptions{}))
	out.add(pods.Create(ctx, newPod("dry"), metav1.CreateOptions{DryRun: []string{"All"}}))
	out.add(pods.Create(ctx, newPod("b"), metav1.CreateOptions{}))
	out.add(c.CoreV1().Pods("").Create(ctx, newPod("c"), metav1.CreateOptions{}))
	out.add(pods.Get(ctx, "", metav1.GetOptions{}))
	out.add(pods.Get(ctx, "a/b", metav1.GetOptions{}))
	out.add(pods.Get(ctx, "absent", metav1.GetOptions{}))

	status := created.DeepCopy()
	status.Status.StartTime = new(metav1.NewTime(time.Now().Add(1500 * time.Millisecond)))
	out.add(pods.UpdateStatus(ctx, status, metav1.UpdateOptions{}))
	out.add(pods.Update(ctx, created, metav1.UpdateOptions{}))
	out.add(nil, pods.Bind(ctx, &corev1.Binding{ObjectMeta: named("a"), Target: corev1.ObjectReference{Name: "n"}}, metav1.CreateOptions{}))
	out.add(pods.List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=n"}))
	out.add(pods.List(ctx, metav1.ListOptions{LabelSelector: "app=web", Limit: 1}))
	out.add(pods.List(ctx, metav1.ListOptions{FieldSelector: "nope=1"}))
	out.add(pods.Patch(ctx, "b", types.MergePatchType, []byte(`{"metadata":{"labels":{"app":"old"}}}`), metav1.PatchOptions{}))
	out.add(pods.Patch(ctx, "b", "application/json", []byte(`{}`), metav1.PatchOptions{}))
	out.add(nil, pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: named("guarded")}))
	out.add(nil, c.PolicyV1().Evictions("default").Evict(ctx, &policyv1.Eviction{ObjectMeta: named("guarded")}))
	out.add(nil, pods.EvictV1beta1(ctx, &policyv1beta1.Eviction{ObjectMeta: named("a")}))
	out.add(nil, pods.Delete(ctx, "b", *metav1.NewPreconditionDeleteOptions("other")))
	out.add(nil, pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=old"}))
	out.add(pods.List(ctx, metav1.ListOptions{}))

	deployments := c.AppsV1().Deployments("default")
	scale := must(deployments.GetScale(ctx, "web", metav1.GetOptions{}))
	scale.Spec.Replicas = 3
	out.add(deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{}))
	for _, manager := range []string{"first", "second"} {
		config := corev1apply.ConfigMap("c", "default").WithData(map[string]string{"k": manager})
		out.add(c.CoreV1().ConfigMaps("default").Apply(ctx, config, metav1.ApplyOptions{FieldManager: manager}))
	}
	namespace := must(c.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{}))
	namespace.Spec.Finalizers = nil
	out.add(c.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{}))
	out.add(c.BatchV1beta1().CronJobs("default").List(ctx, metav1.ListOptions{}))
	out.add(c.Discovery().ServerVersion())
	out.add(must(c.Discovery().ServerResourcesForGroupVersion("v1")).APIResources, nil)

	for synctest.Wait(); ; synctest.Wait() {
		select {
		case event := <-watcher.ResultChan():
			out.add(event, nil)
		default:
			return out
		}
	}
}

// Each runs in its own bubble, so that both start at the same time.
func TestClientsetAnswersAsOverHTTP(t *testing.T) {
	var want, got transcript
	synctest.Test(t, func(t *testing.T) {
		want = clientsetTranscript(t.Context(), kubernetes.NewForConfigOrDie(clients.Config(newBackend(t, guardedPods))))
	})
	synctest.Test(t, func(t *testing.T) {
		got = clientsetTranscript(t.Context(), clients.Clientset(newBackend(t, guardedPods)))
	})
	compareTranscripts(t, want, got)
}

func compareTranscripts(t *testing.T, want, got transcript) {
	if len(want) != len(got) {
		t.Fatalf("%d answers, but %d over HTTP", len(got), len(want))
	}
	for i := range want {
		if diff := cmp.Diff(want[i], got[i]); diff != "" {
			t.Errorf("answer %d (-HTTP +fake):\n%s", i, diff)
		}
	}
}

func TestEveryDoorWaitsOutRetryAfter(t *testing.T) {
	for name, create := range map[string]func(context.Context, *backend) error{
		"http": func(ctx context.Context, b *backend) error {
			_, err := kubernetes.NewForConfigOrDie(clients.Config(b)).CoreV1().Pods("default").Create(ctx, newPod("a"), metav1.CreateOptions{})
			return err
		},
		"clientset": func(ctx context.Context, b *backend) error {
			_, err := clients.Clientset(b).CoreV1().Pods("default").Create(ctx, newPod("a"), metav1.CreateOptions{})
			return err
		},
		"client": func(ctx context.Context, b *backend) error {
			return clients.Client(b, newScheme()).Create(ctx, newPod("a"))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, requests, start := newBackend(t), 0, time.Now()
			b.before = func(req *apiserver.Request) *apiserver.Response {
				if requests++; req.Body.GetName() != "a" {
					t.Errorf("%s: the retry carries what the server made of the first body", name)
				}
				req.Body.SetName("taken over")
				return &apiserver.Response{Code: 429, Err: apierrors.NewTooManyRequests("busy", 10)}
			}
			err := create(t.Context(), b)
			if !apierrors.IsTooManyRequests(err) || requests != 11 || time.Since(start) != 100*time.Second {
				t.Errorf("%s: %d requests in %v, then %v; want 11 in 100s, then a 429", name, requests, time.Since(start), err)
			}
		})
	}
}

func TestClientsetKeepsReactorsActionsAndTracker(t *testing.T) {
	c, refusal := clients.Clientset(newBackend(t)), errors.New("refused by the user's reactor")
	c.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, refusal })
	pods := c.CoreV1().Pods("default")
	check(t, c.Tracker().Add(newPod("a")))
	if err := pods.Delete(t.Context(), "a", metav1.DeleteOptions{}); !errors.Is(err, refusal) {
		t.Errorf("delete: %v", err)
	}
	if pod := must(pods.Get(t.Context(), "a", metav1.GetOptions{})); pod.UID == "" {
		t.Error("the pod did not come from the server")
	}
	if actions := c.Actions(); len(actions) != 2 || !actions[0].Matches("delete", "pods") || !actions[1].Matches("get", "pods") {
		t.Errorf("actions: %v", actions)
	}
}

func TestClientsetServesOthersWhileACallWaits(t *testing.T) {
	b, waiting, release := newBackend(t), make(chan struct{}), make(chan struct{})
	b.before = func(req *apiserver.Request) *apiserver.Response {
		if req.Name == "slow" {
			close(waiting)
			<-release
		}
		return nil
	}
	c := clients.Clientset(b)
	done := make(chan error)
	go func() { done <- c.CoreV1().Pods("default").Delete(t.Context(), "slow", metav1.DeleteOptions{}) }()
	<-waiting
	if c.TryLock() {
		c.Unlock()
	} else {
		t.Error("the clientset is locked while a call waits")
	}
	close(release)
	if err := <-done; !apierrors.IsNotFound(err) {
		t.Error(err)
	}
}

func TestInformersThroughBothClientsets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(t, guardedPods)
		for i, c := range []kubernetes.Interface{clients.Clientset(b), kubernetes.NewForConfigOrDie(clients.Config(b))} {
			factory := informers.NewSharedInformerFactory(c, 0)
			lister := factory.Core().V1().Pods().Lister().Pods("default")
			factory.Start(t.Context().Done())
			factory.WaitForCacheSync(t.Context().Done())
			created := must(c.CoreV1().Pods("default").Create(t.Context(), newPod(fmt.Sprint("p", i)), metav1.CreateOptions{}))
			synctest.Wait()
			if diff := cmp.Diff(created, must(lister.Get(created.Name))); diff != "" {
				t.Error(diff)
			}
			must(lister.Get("guarded")).Labels["app"] = "changed in a cache"
			must(lister.Get(created.Name)).Labels["app"] = "changed in a cache"
			created.Labels["app"] = "changed by the caller"
			if stored := must(c.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "app in (web, db)"})); len(stored.Items) != i+2 {
				t.Errorf("client %d changed the store's own objects", i)
			}
		}
	})
}

func TestWhatIsNotModelledIsReported(t *testing.T) {
	for name, open := range map[string]func(*backend) kubernetes.Interface{
		"http":      func(b *backend) kubernetes.Interface { return kubernetes.NewForConfigOrDie(clients.Config(b)) },
		"clientset": func(b *backend) kubernetes.Interface { return clients.Clientset(b) },
	} {
		b := newBackend(t, guardedPods)
		c := open(b)
		_, logs := c.CoreV1().Pods("default").GetLogs("guarded", &corev1.PodLogOptions{}).DoRaw(t.Context())
		_, proxy := c.CoreV1().Pods("default").ProxyGet("", "guarded", "80", "/", nil).DoRaw(t.Context())
		_, health := c.CoreV1().ComponentStatuses().List(t.Context(), metav1.ListOptions{})
		want := []string{"the subresource pods/log", "the subresource pods/proxy", "the resource componentstatuses in v1"}
		if logs == nil || proxy == nil || health == nil || !slices.Equal(b.unmodelled, want) {
			t.Errorf("%s: errors %v, %v and %v; reported %q", name, logs, proxy, health, b.unmodelled)
		}
	}
}
