// Package volumezone is a scheduler with one filter: a pod goes where its volumes are.
//
// It is modelled on kube-scheduler and its VolumeZone plugin. It can be given the defect that
// reported missing storage as an error, and the overcorrection that followed.
package volumezone

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
)

// The defects.
const (
	MissingIsError       = "missing-is-error"
	ErrorIsUnschedulable = "error-is-unschedulable"
)

// Config is the scheduler's configuration.
type Config struct {
	Defect string `json:"defect"`
	// SchedulerName narrows it to the pods that ask for that scheduler.
	SchedulerName string `json:"schedulerName"`
}

// Scheduler binds pending pods.
type Scheduler struct {
	Config
	Client kubernetes.Interface
	// Trace runs one attempt, which returns an error only for a fault.
	Trace func(ctx context.Context, pod string, attempt func(context.Context) error) error

	pods     listers.PodLister
	nodes    listers.NodeLister
	queue    *queue
	recorder record.EventRecorder
}

// Run schedules pods until ctx ends.
func (s *Scheduler) Run(ctx context.Context) error {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	defer broadcaster.Shutdown()
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: s.Client.CoreV1().Events("")})
	s.recorder, s.queue = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "volumezone"}), newQueue()

	factory := informers.NewSharedInformerFactory(s.Client, 0)
	if err := s.watch(factory); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	defer factory.Shutdown()
	factory.WaitForCacheSync(ctx.Done())
	time.Sleep(burst)

	for key := s.queue.next(ctx); key != ""; key = s.queue.next(ctx) {
		if err := s.Trace(ctx, key, func(ctx context.Context) error { return s.attempt(ctx, key) }); err != nil {
			s.queue.retry(key, false)
		}
	}
	return nil
}

func (s *Scheduler) watch(factory informers.SharedInformerFactory) error {
	core := factory.Core().V1()
	s.pods, s.nodes = core.Pods().Lister(), core.Nodes().Lister()
	everyPod := func(any) { s.queue.stir(func(string) bool { return true }) }
	addedOrRelabelled := cache.ResourceEventHandlerFuncs{AddFunc: everyPod, UpdateFunc: func(old, now any) {
		if before, after := old.(metav1.Object), now.(metav1.Object); before.GetUID() != after.GetUID() || !maps.Equal(before.GetLabels(), after.GetLabels()) {
			everyPod(now)
		}
	}}
	listen := func(informer cache.SharedIndexInformer, handler cache.ResourceEventHandlerFuncs) error {
		_, err := informer.AddEventHandler(handler)
		return err
	}
	return errors.Join(
		listen(core.Pods().Informer(), cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { s.podChanged(&corev1.Pod{}, pod.(*corev1.Pod)) },
			UpdateFunc: func(old, now any) { s.podChanged(old.(*corev1.Pod), now.(*corev1.Pod)) },
		}),
		listen(core.PersistentVolumeClaims().Informer(), cache.ResourceEventHandlerFuncs{
			AddFunc: s.claimChanged, UpdateFunc: func(_, now any) { s.claimChanged(now) },
		}),
		listen(core.Nodes().Informer(), addedOrRelabelled),
		listen(core.PersistentVolumes().Informer(), addedOrRelabelled),
		listen(factory.Storage().V1().StorageClasses().Informer(), addedOrRelabelled),
	)
}

func (s *Scheduler) wants(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && (s.SchedulerName == "" || s.SchedulerName == pod.Spec.SchedulerName)
}

func (s *Scheduler) podChanged(old, now *corev1.Pod) {
	if s.wants(now) && old.UID != now.UID {
		s.queue.add(cache.MetaObjectToName(now).String())
	}
}

func (s *Scheduler) claimChanged(object any) {
	claim := object.(*corev1.PersistentVolumeClaim)
	s.queue.stir(func(key string) bool {
		pod := s.cached(key)
		return pod != nil && pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
		})
	})
}

// cached returns a pod, or nil: a lister fails only for an object that it does not have.
func (s *Scheduler) cached(key string) *corev1.Pod {
	name, _ := cache.ParseObjectName(key)
	pod, _ := s.pods.Pods(name.Namespace).Get(name.Name)
	return pod
}

func (s *Scheduler) attempt(ctx context.Context, key string) error {
	pod := s.cached(key)
	if !s.wants(pod) {
		s.queue.remove(key)
		return nil
	}
	err := s.bind(ctx, pod)
	if err == nil {
		// It stays queued until the cache agrees, in case a new pod has taken its name meanwhile.
		s.queue.retry(key, false)
		return nil
	}
	s.recorder.Event(pod, corev1.EventTypeWarning, "FailedScheduling", err.Error())
	if _, waits := errors.AsType[unschedulable](err); !waits {
		return errors.Join(err, s.report(ctx, pod, corev1.PodReasonSchedulerError, err.Error()))
	}
	if err := s.report(ctx, pod, corev1.PodReasonUnschedulable, err.Error()); err != nil {
		return err
	}
	s.queue.retry(key, true)
	return nil
}

func (s *Scheduler) bind(ctx context.Context, pod *corev1.Pod) error {
	constraints, err := s.constraints(ctx, pod)
	if err != nil {
		return err
	}
	nodes, err := s.nodes.List(labels.Everything())
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !satisfies(node, constraints) })
	if len(nodes) == 0 {
		return unschedulable("no node is in the zone of the pod's volumes")
	}
	node := slices.MinFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return s.Client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node.Name},
	}, metav1.CreateOptions{})
}

// report sets the pod's PodScheduled condition. The update conflicts if the pod has been bound since.
func (s *Scheduler) report(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	pod = pod.DeepCopy()
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	if i < 0 {
		i = len(pod.Status.Conditions)
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, LastTransitionTime: metav1.Now()})
	}
	condition := &pod.Status.Conditions[i]
	if condition.Reason == reason && condition.Message == message {
		return nil
	}
	condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, reason, message
	_, err := s.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
