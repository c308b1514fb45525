package clients_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/kube/clients"
)

func TestShortenedWritesAnswerAsOverHTTP(t *testing.T) {
	record := func(shorten bool) (out transcript) {
		synctest.Test(t, func(t *testing.T) {
			b := newBackend(t, guardedPods)
			httpClient := must(rest.HTTPClientFor(clients.Config(b)))
			c := must(client.New(clients.Config(b), client.Options{Scheme: newScheme(), HTTPClient: httpClient}))
			if shorten {
				c = clients.ShortenWrites(b, c, clients.WireOf(httpClient))
			}
			out = clientTranscript(t.Context(), c)
		})
		return out
	}
	compareTranscripts(t, record(false), record(true))
}

func watchTranscript(ctx context.Context, b *backend, shorten bool) (out transcript) {
	clientset := kubernetes.NewForConfigOrDie(clients.Config(b))
	var source toolscache.ListerWatcher = toolscache.NewFilteredListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", "", func(options *metav1.ListOptions) {
		options.AllowWatchBookmarks = options.Watch
	})
	if shorten {
		source = clients.ShortenSource(b, source, newScheme(), &corev1.Pod{}, clients.WireOf(&http.Client{}))
	}
	watches := toolscache.ToListerWatcherWithContext(source)
	_, err := watches.WatchWithContext(ctx, metav1.ListOptions{LabelSelector: "!!"})
	out.add(nil, err)

	watcher := must(watches.WatchWithContext(ctx, metav1.ListOptions{}))
	defer watcher.Stop()
	pods := clientset.CoreV1().Pods("default")
	must(pods.Create(ctx, newPod("b"), metav1.CreateOptions{}))
	pod := must(pods.Create(ctx, newPod("a"), metav1.CreateOptions{}))
	pod.Labels["tier"] = "front"
	must(pods.Update(ctx, pod, metav1.UpdateOptions{}))
	out.add(nil, pods.Delete(ctx, "a", metav1.DeleteOptions{}))
	for synctest.Wait(); ; synctest.Wait() {
		select {
		case event := <-watcher.ResultChan():
			out.add(fmt.Sprint(event.Type), nil)
			out.add(event.Object.DeepCopyObject(), nil)
			clear(event.Object.(*corev1.Pod).Labels) // The store must not share them.
		default:
			out.add(watches.ListWithContext(ctx, metav1.ListOptions{ResourceVersion: "0", Limit: 500}))
			out.add(watches.ListWithContext(ctx, metav1.ListOptions{Continue: "spoilt"}))
			return out
		}
	}
}

func TestAShortenedSourceAnswersAsOverHTTP(t *testing.T) {
	record := func(shorten bool) (out transcript) {
		synctest.Test(t, func(t *testing.T) { out = watchTranscript(t.Context(), newBackend(t), shorten) })
		return out
	}
	want := record(false)
	if len(want) < 9 {
		t.Fatalf("too little happened: %v", want)
	}
	compareTranscripts(t, want, record(true))
}
