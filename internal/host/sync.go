package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// awaited holds the kinds whose informers have been asked for and have not synced, with a hint for each.
type awaited struct {
	mu    sync.Mutex
	hints map[string]string
}

// GetInformer is how a controller's sources wait for their caches.
func (c *observedCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	kind := c.kindOf(obj).GroupKind().String()
	if kind == "" {
		kind = fmt.Sprintf("%T, which its scheme lacks", obj)
	}
	c.awaited.update(func(hints map[string]string) {
		if _, found := hints[kind]; !found {
			hints[kind] = ""
		}
	})
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	c.awaited.update(func(hints map[string]string) {
		if err == nil {
			delete(hints, kind)
		} else if meta.IsNoMatchError(err) {
			hints[kind] = " (its CRD is not among the objects)"
		}
	})
	return informer, err
}

func (a *awaited) update(change func(map[string]string)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hints == nil {
		a.hints = map[string]string{}
	}
	change(a.hints)
}

// explain names every cache that a manager gave up on. Its own error names one of them by chance, since all time out together.
func (a *awaited) explain(err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil || len(a.hints) == 0 || !strings.Contains(err.Error(), "timed out waiting for cache to be synced") {
		return err
	}
	kinds := slices.Sorted(maps.Keys(a.hints))
	for i, kind := range kinds {
		kinds[i] += a.hints[kind]
	}
	return fmt.Errorf("timed out waiting for its caches to sync: %s", strings.Join(kinds, ", "))
}
