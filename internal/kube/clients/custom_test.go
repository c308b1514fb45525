package clients_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/reconsim/reconsim/internal/kube/clients"
)

const gadgets = `
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Gadget, plural: gadgets}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: number, maximum: 9}, colour: {type: string, default: red}}}
              status: {type: object, properties: {size: {type: integer}}}
`

type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              gadgetPart `json:"spec"`
	Status            gadgetPart `json:"status"`
}

type gadgetPart struct {
	Size   int    `json:"size"`
	Colour string `json:"colour,omitempty"`
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	return &Gadget{g.TypeMeta, *g.DeepCopy(), g.Spec, g.Status}
}

// counting counts the requests that go over HTTP.
type counting struct {
	http.RoundTripper
	requests int
}

func (c *counting) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests++
	return c.RoundTripper.RoundTrip(r)
}

func gadgetTranscript(t *testing.T, shorten bool) (out transcript, requests int) {
	ctx, b, scheme := t.Context(), newBackend(t, gadgets, guardedPods), newScheme()
	gvk := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Gadget"}
	scheme.AddKnownTypes(gvk.GroupVersion(), &Gadget{})
	metav1.AddToGroupVersion(scheme, gvk.GroupVersion())
	config, httpClient := clients.Config(b), must(rest.HTTPClientFor(clients.Config(b)))
	counter := &counting{RoundTripper: httpClient.Transport}
	httpClient.Transport = counter
	c := must(client.New(config, client.Options{Scheme: scheme, HTTPClient: httpClient, Mapper: clients.Mapper(b)}))
	watcher := must(apiutil.RESTClientForGVK(gvk, false, false, config, serializer.NewCodecFactory(scheme), httpClient))
	var source toolscache.ListerWatcher = toolscache.NewFilteredListWatchFromClient(watcher, "gadgets", "", func(options *metav1.ListOptions) {
		options.AllowWatchBookmarks = true
	})
	if shorten {
		c = clients.ShortenWrites(b, c, clients.WireOf(httpClient))
		source = clients.ShortenSource(b, source, scheme, &Gadget{}, clients.WireOf(httpClient))
	}
	events := must(toolscache.ToListerWatcherWithContext(source).WatchWithContext(ctx, metav1.ListOptions{}))
	defer events.Stop()

	g := &Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "g"}}
	note := func(err error) { out.add(g.DeepCopyObject(), err) }
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	note(c.Create(ctx, g))
	note(c.Update(ctx, g))
	stale := g.DeepCopyObject().(*Gadget)
	g.Spec, g.Status = gadgetPart{Size: 2}, gadgetPart{Size: 1}
	note(c.Update(ctx, g, client.FieldOwner("me")))
	note(c.Update(ctx, stale))
	g.Status, g.TypeMeta = gadgetPart{Size: 2, Colour: "unknown"}, metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Gadget"}
	note(c.Status().Update(ctx, g, client.FieldValidation(metav1.FieldValidationStrict)))
	note(c.Status().Update(ctx, g))
	note(c.Status().Patch(ctx, g, merge(`{"status": {"size": 3}}`), client.DryRunAll))
	note(c.Patch(ctx, g, merge(`{"spec": {"size": 10}}`)))
	note(c.Patch(ctx, g, client.RawPatch(types.StrategicMergePatchType, []byte(`{}`))))
	note(c.Update(ctx, &Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}}))
	for _, kind := range []schema.GroupVersionKind{gvk, gvk, gvk, corev1.SchemeGroupVersion.WithKind("Pod")} {
		for _, owner := range []client.FieldOwner{"one", "two"} {
			loose := &unstructured.Unstructured{}
			loose.SetGroupVersionKind(kind)
			loose.SetNamespace("default")
			loose.SetName(map[string]string{"Gadget": "g", "Pod": "guarded"}[kind.Kind])
			err := c.Patch(ctx, loose, client.RawPatch(types.ApplyPatchType, must(loose.MarshalJSON())), owner)
			out.add(loose.DeepCopy(), err)
			clear(loose.Object["metadata"].(map[string]any)) // The store must not share it.
		}
	}
	// JSON has a whole number come back as an int64, whatever it was in the server.
	for _, target := range [][4]string{
		{"example.com/v1", "Gadget", "g", `{"spec": {"size": 4.0}}`},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets.example.com", `{}`},
	} {
		for range 2 {
			loose := &unstructured.Unstructured{Object: map[string]any{"apiVersion": target[0], "kind": target[1]}}
			loose.SetNamespace("default")
			loose.SetName(target[2])
			out.add(loose, c.Patch(ctx, loose, merge(target[3])))
		}
	}
	note(c.Patch(ctx, g, merge(`{"spec": {"size": 1.5}}`))) // The Go type cannot hold it.
	for event := range events.ResultChan() {
		out.add(fmt.Sprint(event.Type), nil)
		out.add(event.Object, nil)
	}
	check(t, c.Delete(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "gadgets.example.com"}}))
	note(c.Update(ctx, stale))
	return out, counter.requests
}

func TestShortCutsForACustomKindAnswerAsOverHTTP(t *testing.T) {
	var want, got transcript
	var all, some int
	synctest.Test(t, func(t *testing.T) { want, all = gadgetTranscript(t, false) })
	synctest.Test(t, func(t *testing.T) { got, some = gadgetTranscript(t, true) })
	compareTranscripts(t, want, got)
	if some > all/3 {
		t.Errorf("%d of %d requests still went over HTTP", some, all)
	}
}
