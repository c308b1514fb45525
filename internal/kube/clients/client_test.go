package clients_test

import (
	"context"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/reconsim/reconsim/internal/kube/clients"
)

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{corev1.AddToScheme, policyv1.AddToScheme, apiextensionsv1.AddToScheme} {
		utilruntime.Must(add(scheme))
	}
	return scheme
}

func clientTranscript(ctx context.Context, c client.Client) (out transcript) {
	note := func(obj runtime.Object, err error) { out.add(obj.DeepCopyObject(), err) }
	pod := newPod("a")
	pod.Annotations, pod.Kind, pod.APIVersion = map[string]string{}, "Pod", "v1"
	note(pod, c.Create(ctx, pod, client.FieldOwner("me")))
	stale := pod.DeepCopy()
	note(pod, c.Create(ctx, newPod("a")))
	note(pod, c.Create(ctx, &corev1.Pod{}))
	note(pod, c.Create(ctx, newPod("dry"), client.DryRunAll))
	note(pod, c.Get(ctx, client.ObjectKey{Name: "a"}, pod))
	note(pod, c.Get(ctx, client.ObjectKey{Namespace: "default"}, pod))
	note(pod, c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "web"}, &appsv1.Deployment{})) // not in the scheme

	pod.Labels["tier"], pod.Kind, pod.APIVersion = "front", "Pod", "v1"
	note(pod, c.Update(ctx, pod))
	note(stale, c.Update(ctx, stale))
	note(pod, c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"tier":null}}}`))))
	note(stale, c.Patch(ctx, stale, client.MergeFromWithOptions(stale, client.MergeFromWithOptimisticLock{})))
	pod.Status.Phase = corev1.PodRunning
	note(pod, c.Status().Update(ctx, pod))
	pod.Finalizers = []string{"example.com/left-over"}
	note(pod, c.Get(ctx, client.ObjectKeyFromObject(pod), pod))

	namespace := &corev1.Namespace{}
	note(namespace, c.Get(ctx, client.ObjectKey{Namespace: "ignored", Name: "default"}, namespace))
	list := &corev1.PodList{}
	note(list, c.List(ctx, list))
	note(list, c.List(ctx, list, client.MatchingFields{"spec.nodeName": "a"}))
	note(list, c.List(ctx, list, client.InNamespace("default"), client.MatchingLabels{"app": "none"}))
	partial := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	note(partial, c.List(ctx, partial, client.Limit(1)))

	guarded := newPod("guarded")
	note(guarded, c.SubResource("eviction").Create(ctx, guarded, &policyv1.Eviction{}))
	config := corev1apply.ConfigMap("c", "default").WithData(map[string]string{"k": "v"})
	out.add(config, c.Apply(ctx, config, client.FieldOwner("me")))
	note(pod, c.Delete(ctx, pod, client.Preconditions{ResourceVersion: &stale.ResourceVersion}))
	note(pod, c.Delete(ctx, pod))
	note(pod, c.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("default"), client.GracePeriodSeconds(0)))
	note(list, c.List(ctx, list))
	return out
}

func TestClientAnswersAsOverHTTP(t *testing.T) {
	var want, got transcript
	scheme := newScheme()
	synctest.Test(t, func(t *testing.T) {
		overHTTP := must(client.NewWithWatch(clients.Config(newBackend(t, guardedPods)), client.Options{Scheme: scheme}))
		want = clientTranscript(t.Context(), overHTTP)
	})
	synctest.Test(t, func(t *testing.T) {
		got = clientTranscript(t.Context(), clients.Client(newBackend(t, guardedPods), scheme))
	})
	compareTranscripts(t, want, got)
}

func TestClientStopsWithItsContext(t *testing.T) {
	c := clients.Client(newBackend(t), newScheme())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Create(ctx, newPod("a")); err != context.Canceled { //nolint:errorlint // The real client's error is bare.
		t.Errorf("got %v", err)
	}
	check(t, c.Create(t.Context(), newPod("a")))
}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

func (w *Widget) DeepCopyObject() runtime.Object { return &Widget{w.TypeMeta, *w.DeepCopy()} }

func TestSchemeAndClusterMayGainKindsLater(t *testing.T) {
	scheme := newScheme()
	c, gv := clients.Client(newBackend(t), scheme), schema.GroupVersion{Group: "example.com", Version: "v1"}
	check(t, c.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("default")))

	scheme.AddKnownTypes(gv, &Widget{})
	metav1.AddToGroupVersion(scheme, gv)
	widget := &Widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}}
	if err := c.Create(t.Context(), widget); !meta.IsNoMatchError(err) {
		t.Fatalf("before its definition: %v", err)
	}
	check(t, c.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: gv.Group, Scope: apiextensionsv1.ClusterScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "widgets", Kind: "Widget"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}))
	check(t, c.Create(t.Context(), widget))
	if gvk := must(c.RESTMapper().KindFor(schema.GroupVersionResource{Resource: "widget"})); gvk != gv.WithKind("Widget") || widget.UID == "" {
		t.Errorf("kind %v, UID %q", gvk, widget.UID)
	}
}

// BenchmarkPodCalls times five calls in each round, without the engine.
func BenchmarkPodCalls(b *testing.B) {
	scheme, ctx := newScheme(), b.Context()
	for _, c := range []struct {
		name string
		client.Client
	}{
		{"reconsim", clients.Client(newBackend(b), scheme)},
		{"http", must(client.New(clients.Config(newBackend(b)), client.Options{Scheme: scheme}))},
		{"stock", fake.NewClientBuilder().WithScheme(scheme).Build()},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				pod := newPod("a")
				check(b, c.Create(ctx, pod))
				check(b, c.Get(ctx, client.ObjectKeyFromObject(pod), pod))
				pod.Labels["tier"] = "front"
				check(b, c.Update(ctx, pod))
				check(b, c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"tier":"back"}}}`))))
				check(b, c.Delete(ctx, pod))
			}
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	backend, scheme := newBackend(b), newScheme()
	for b.Loop() {
		clients.Config(backend)
		clients.Clientset(backend)
		clients.Client(backend, scheme)
	}
}
