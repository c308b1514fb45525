package clients_test

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// backend is a server that keeps what was reported as not modelled, and lets a test answer in its place.
type backend struct {
	*apiserver.Direct
	before func(*apiserver.Request) *apiserver.Response

	mu         sync.Mutex
	unmodelled []string
}

func newBackend(tb testing.TB, lists ...string) *backend {
	var all []map[string]any
	for _, text := range lists {
		var manifests []map[string]any
		check(tb, yaml.Unmarshal([]byte(text), &manifests))
		all = append(all, manifests...)
	}
	server := apiserver.New(apiserver.Options{})
	_, err := server.Load(all)
	check(tb, err)
	return &backend{Direct: apiserver.NewDirect(server)}
}

func (b *backend) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	if b.before != nil {
		if resp := b.before(req); resp != nil {
			return resp, nil
		}
	}
	return b.Direct.Call(ctx, req)
}

func (b *backend) NotModelled(what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unmodelled = append(b.unmodelled, what)
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
