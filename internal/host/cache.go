package host

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/reconsim/reconsim/replay"
)

// observedCache logs what a manager reads from its cache, and takes map order out of its lists.
type observedCache struct {
	cache.Cache
	env *Env
	// lazy is set if a read starts its informer, and synced holds the informers known to be ready.
	lazy    bool
	synced  sync.Map
	awaited awaited
}

type newInformerFunc = func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer

type sourceFunc = func(toolscache.ListerWatcher, runtime.Object) toolscache.ListerWatcher

// informerMaker undoes the 10% of jitter in resync periods. Informers are made concurrently, so which drew what is chance.
func informerMaker(options cache.Options, source sourceFunc) newInformerFunc {
	newInformer, period := options.NewInformer, ptr.Deref(options.SyncPeriod, 10*time.Hour)
	if newInformer == nil {
		newInformer = toolscache.NewSharedIndexInformer
	}
	return func(lw toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if (resync - period).Abs() <= period/10 {
			resync = period
		}
		return newInformer(source(lw, obj), obj, resync, indexers)
	}
}

// syncTurns bounds the wait for a new informer. After it, the cache does its own waiting.
const syncTurns = 20

// awaitInformer starts the informer that a read needs. The cache would wait for it by sleeping,
// which stops the clock if the reconcile holds a lock that another wants.
func (c *observedCache) awaitInformer(ctx context.Context, obj runtime.Object, gvk schema.GroupVersionKind) {
	key := [2]any{reflect.TypeOf(obj), gvk}
	if _, synced := c.synced.Load(key); synced || !c.lazy {
		return
	}
	var empty runtime.Object
	switch obj.(type) {
	case runtime.Unstructured:
		empty = &unstructured.Unstructured{}
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		empty = &metav1.PartialObjectMetadata{}
	default:
		empty, _ = c.env.scheme.New(gvk) // The read itself reports a kind that is not known.
	}
	item, ok := empty.(client.Object)
	if !ok {
		return
	}
	item.GetObjectKind().SetGroupVersionKind(gvk)
	informer, err := c.Cache.GetInformer(ctx, item, cache.BlockUntilSynced(false))
	for turn := 0; err == nil && turn < syncTurns; turn++ {
		if informer.HasSynced() {
			c.synced.Store(key, true)
			return
		}
		if !c.env.process.Yield(ctx) {
			return
		}
	}
}

func (c *observedCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	gvk := c.kindOf(obj)
	c.awaitInformer(ctx, obj, gvk)
	err := c.Cache.Get(ctx, key, obj, opts...)
	call := &replay.Call{Verb: "get", Ref: c.collectionOf(gvk, key.Namespace), Code: http.StatusOK}
	call.Ref.Name = key.Name
	switch {
	case err == nil:
		c.env.process.NoteRead(ctx, call, []replay.Version{versionOf(call.Ref, obj)})
	case apierrors.IsNotFound(err):
		call.Code, call.Reason = http.StatusNotFound, string(metav1.StatusReasonNotFound)
		c.env.process.NoteRead(ctx, call, nil)
	}
	return err
}

func (c *observedCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	gvk := c.kindOf(list)
	c.awaitInformer(ctx, list, gvk)
	options := (&client.ListOptions{}).ApplyOptions(opts)
	limit := int(options.Limit)
	options.Limit = 0 // The cache would keep whichever came first.
	if err := c.Cache.List(ctx, list, options); err != nil {
		return err
	}
	pointer, err := meta.GetItemsPtr(list)
	if err != nil {
		return err
	}
	items := reflect.ValueOf(pointer).Elem()
	sorted := byName{items: items, swap: reflect.Swapper(items.Interface())}
	sort.Sort(sorted)
	if seed := c.env.process.Seed(); seed != 0 {
		rand.New(rand.NewPCG(uint64(seed), uint64(items.Len()))).Shuffle(items.Len(), sorted.swap)
	}

	call := &replay.Call{Verb: "list", Ref: c.collectionOf(gvk, options.Namespace), Code: http.StatusOK}
	if options.LabelSelector != nil {
		call.Labels = options.LabelSelector.String()
	}
	if options.FieldSelector != nil {
		call.Fields = strings.Join(slices.Sorted(strings.SplitSeq(options.FieldSelector.String(), ",")), ",")
	}
	if n := items.Len(); n > 1 && c.env.process.ReversesList(ctx, call) {
		for i := range n / 2 {
			sorted.swap(i, n-1-i)
		}
	}
	if limit > 0 && limit < items.Len() {
		items.SetLen(limit)
	}
	seen := make([]replay.Version, items.Len())
	for i := range seen {
		seen[i] = versionOf(call.Ref, sorted.at(i))
	}
	c.env.process.NoteRead(ctx, call, seen)
	return nil
}

// kindOf returns the kind of an object, or of a list's items.
func (c *observedCache) kindOf(obj runtime.Object) schema.GroupVersionKind {
	gvk, _ := apiutil.GVKForObject(obj, c.env.scheme) // The read itself reports this error.
	if _, isList := obj.(client.ObjectList); isList {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	return gvk
}

func (c *observedCache) collectionOf(gvk schema.GroupVersionKind, namespace string) replay.Ref {
	kind := c.env.process.Kinds().ByGVK(gvk)
	if kind == nil {
		return replay.Ref{Resource: strings.ToLower(gvk.Kind), Kind: gvk.Kind, Namespace: namespace}
	}
	if !kind.Namespaced {
		namespace = ""
	}
	return replay.Ref{Resource: kind.Resource, Kind: gvk.Kind, Namespace: namespace}
}

func versionOf(collection replay.Ref, obj metav1.Object) replay.Version {
	collection.Namespace, collection.Name = obj.GetNamespace(), obj.GetName()
	return replay.Version{Ref: collection, UID: string(obj.GetUID()), ResourceVersion: obj.GetResourceVersion()}
}

// byName sorts a list's items in place, since they are large.
type byName struct {
	items reflect.Value
	swap  func(i, j int)
}

func (s byName) at(i int) metav1.Object {
	return reflect.Indirect(s.items.Index(i)).Addr().Interface().(metav1.Object)
}

func (s byName) Len() int      { return s.items.Len() }
func (s byName) Swap(i, j int) { s.swap(i, j) }

func (s byName) Less(i, j int) bool {
	a, b := s.at(i), s.at(j)
	return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName())) < 0
}
