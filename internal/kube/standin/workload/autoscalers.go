package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// autoscalers reports the one thing that a HorizontalPodAutoscaler does without metrics:
// it brings its target's replicas within its bounds. It holds them by their target's kind and key.
type autoscalers map[string]*autoscalingv2.HorizontalPodAutoscaler

func (as *autoscalers) observe(c actor.Client, change apiserver.Change) {
	target := func(a *autoscalingv2.HorizontalPodAutoscaler) string {
		return a.Spec.ScaleTargetRef.Kind + " " + a.Namespace + "/" + a.Spec.ScaleTargetRef.Name
	}
	var a *autoscalingv2.HorizontalPodAutoscaler
	switch change.New.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		var before *autoscalingv2.HorizontalPodAutoscaler
		if before, a = actor.Sides[*autoscalingv2.HorizontalPodAutoscaler](change); before != nil {
			delete(*as, target(before))
		}
		if a != nil {
			if *as == nil {
				*as = autoscalers{}
			}
			(*as)[target(a)] = a
		}
	case *appsv1.Deployment, *appsv1.StatefulSet:
		if len(*as) > 0 {
			a = (*as)[change.Kind.GVK.Kind+" "+actor.Key(change.New)]
		}
	}
	if a == nil {
		return
	}
	var replicas int32
	switch ref := a.Spec.ScaleTargetRef; ref.Kind {
	case "Deployment":
		if d := actor.Get[*appsv1.Deployment](c.Cluster, actor.Deployments, a.Namespace, ref.Name); d != nil {
			replicas = ptr.Deref(d.Spec.Replicas, 1)
		}
	case "StatefulSet":
		if set := actor.Get[*appsv1.StatefulSet](c.Cluster, actor.StatefulSets, a.Namespace, ref.Name); set != nil {
			replicas = ptr.Deref(set.Spec.Replicas, 1)
		}
	}
	if replicas != 0 && (replicas < ptr.Deref(a.Spec.MinReplicas, 1) || replicas > a.Spec.MaxReplicas) {
		c.NotModelled("HorizontalPodAutoscaler " + actor.Key(a) + " would rescale " + target(a) + ", whose replicas are outside its bounds")
	}
}
