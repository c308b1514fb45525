package zoo

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/sim"
)

// loop is a controller in the manner of client-go: informers, a queue of names and one worker.
type loop struct {
	factory informers.SharedInformerFactory
	queue   workqueue.TypedRateLimitingInterface[string]
}

func newLoop(clientset kubernetes.Interface) loop {
	return loop{
		factory: informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithNamespace(metav1.NamespaceDefault)),
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()),
	}
}

func onAnyEvent(enqueue func(object any)) cache.ResourceEventHandlerFuncs {
	return cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue}
}

func (l loop) run(ctx context.Context, sync func(name string) error, handlers ...cache.DoneChecker) {
	context.AfterFunc(ctx, l.queue.ShutDown)
	l.factory.Start(ctx.Done())
	defer l.factory.Shutdown()
	l.factory.WaitForCacheSync(ctx.Done())
	cache.WaitFor(ctx, "", handlers...) // Otherwise they race with the first sync, and a busy machine shows it.
	for {
		name, stopped := l.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		if err := sync(name); err != nil {
			l.queue.AddRateLimited(name)
		} else {
			l.queue.Forget(name)
		}
		l.queue.Done(name)
	}
}

// runScratchCleaner deletes the scratch ConfigMap that has a pod's name when that pod goes.
func runScratchCleaner(ctx context.Context, env sim.Env, s settings) error {
	clientset := env.Clientset()
	l := newLoop(clientset)
	pods, scratches := l.factory.Core().V1().Pods(), l.factory.Core().V1().ConfigMaps()
	for _, informer := range []cache.SharedIndexInformer{pods.Informer(), scratches.Informer()} {
		if _, err := informer.AddEventHandler(onAnyEvent(func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				l.queue.Add(name.Name)
			}
		})); err != nil {
			return err
		}
	}
	l.run(ctx, func(name string) error {
		scratch, err := scratches.Lister().ConfigMaps(metav1.NamespaceDefault).Get(name)
		if err != nil || scratch.Labels["scratch"] != "true" {
			return client.IgnoreNotFound(err)
		}
		pod, err := pods.Lister().Pods(scratch.Namespace).Get(name)
		// The bug: it acts only on a pod that is terminating, which it may never see.
		if apierrors.IsNotFound(err) && !s.Buggy {
			pod, err = clientset.CoreV1().Pods(scratch.Namespace).Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				pod, err = nil, nil
			}
		}
		if err != nil || pod != nil && pod.DeletionTimestamp == nil {
			return client.IgnoreNotFound(err)
		}
		return client.IgnoreNotFound(clientset.CoreV1().ConfigMaps(scratch.Namespace).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(scratch.UID))))
	})
	return nil
}

// runRosterKeeper lists the pods' names in the ConfigMap roster.
func runRosterKeeper(ctx context.Context, env sim.Env, s settings) error {
	clientset, err := kubernetes.NewForConfig(env.Config())
	if err != nil {
		return err
	}
	l := newLoop(clientset)
	pods, configMaps := l.factory.Core().V1().Pods(), clientset.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	enqueue := func(object any) {
		// The bug: a deletion that is noticed on a relist comes as a tombstone, not as a pod.
		if _, isPod := object.(*corev1.Pod); isPod || !s.Buggy {
			l.queue.Add("roster")
		}
	}
	handler, err := pods.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, DeleteFunc: enqueue})
	if err != nil {
		return err
	}
	own, err := l.factory.Core().V1().ConfigMaps().Informer().AddEventHandler(onAnyEvent(func(any) { l.queue.Add("roster") }))
	if err != nil {
		return err
	}
	l.queue.Add("roster")
	l.run(ctx, func(name string) error {
		members, err := pods.Lister().List(labels.Everything())
		if err != nil {
			return err
		}
		var names []string
		for _, pod := range members {
			names = append(names, pod.Name)
		}
		slices.Sort(names)
		roster, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		if err != nil || roster.Data["pods"] == strings.Join(names, ",") {
			return client.IgnoreNotFound(err)
		}
		roster.Data = map[string]string{"pods": strings.Join(names, ",")}
		_, err = configMaps.Update(ctx, roster, metav1.UpdateOptions{})
		return err
	}, handler.HasSyncedChecker(), own.HasSyncedChecker())
	return nil
}
