package workload

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// candidate is an active pod that might be deleted. A rollout ranks all the old pods for each one that goes,
// so what that needs is kept here, side by side.
type candidate struct {
	pod *corev1.Pod
	// use is lower for a pod that has not got as far, or is cheaper to delete.
	use                           [4]int64
	restarts, readySince, created int64
}

// candidates holds an owner's active pods by node.
type candidates map[string][]candidate

func candidatesAmong(pods []*corev1.Pod) candidates {
	all := candidates{}
	for _, pod := range pods {
		all.add(pod)
	}
	return all
}

func (cs candidates) add(pod *corev1.Pod) {
	if !actor.Active(pod) {
		return
	}
	cost, _ := strconv.ParseInt(cmp.Or(pod.Annotations[corev1.PodDeletionCost], "0"), 10, 32)
	c := candidate{pod: pod, readySince: readySince(pod).Unix(), created: pod.CreationTimestamp.Unix(), use: [...]int64{
		int64(count(pod.Spec.NodeName != "")),
		int64(slices.Index([]corev1.PodPhase{corev1.PodUnknown, corev1.PodRunning}, pod.Status.Phase)),
		int64(count(actor.Ready(pod))), cost,
	}}
	for i := range pod.Status.ContainerStatuses {
		c.restarts = max(c.restarts, int64(pod.Status.ContainerStatuses[i].RestartCount))
	}
	cs[pod.Spec.NodeName] = append(cs[pod.Spec.NodeName], c)
}

// remove takes the very version that was added, since stored objects are shared.
func (cs candidates) remove(pod *corev1.Pod) {
	cs[pod.Spec.NodeName] = slices.DeleteFunc(cs[pod.Spec.NodeName], func(c candidate) bool { return c.pod == pod })
}

// leastMissed returns the n pods to delete first, in that order. A node is crowded by the related pods on it.
func (cs candidates) leastMissed(n int, related []candidates, now time.Time) []*corev1.Pod {
	type ranked struct {
		pod  *corev1.Pod
		node string
		rank [8]int64
	}
	// The real controllers break ties by chance. Going by node first keeps the choice free of generated names.
	compare := func(a, b ranked) int {
		if order := cmp.Or(slices.Compare(a.rank[:], b.rank[:]), cmp.Compare(b.node, a.node)); order != 0 {
			return order
		}
		return cmp.Compare(a.pod.Name, b.pod.Name)
	}
	var best []ranked
	var last *ranked // Once n are known, only a better one is kept.
	trim := func() {
		if slices.SortFunc(best, compare); len(best) >= n {
			best, last = best[:n], new(best[n-1])
		}
	}
	for node, here := range cs {
		var crowd int64
		for _, others := range related {
			crowd += int64(len(others[node]))
		}
		for i := range here {
			c := &here[i]
			one := ranked{c.pod, node, [...]int64{
				c.use[0], c.use[1], c.use[2], c.use[3], -crowd, age(c.readySince, now), -c.restarts, age(c.created, now),
			}}
			if last != nil && compare(one, *last) > 0 {
				continue
			}
			if best = append(best, one); len(best) >= 2*n {
				trim()
			}
		}
	}
	trim()
	chosen := make([]*corev1.Pod, len(best))
	for i := range best {
		chosen[i] = best[i].pod
	}
	return chosen
}

// age is the order of magnitude of the nanoseconds since a stored time, which has whole seconds.
func age(since int64, now time.Time) int64 {
	const longest = int64(1<<63-1)/int64(time.Second) - 1
	nanoseconds := min(max(now.Unix()-since, -1), longest)*int64(time.Second) + int64(now.Nanosecond())
	return int64(bits.Len64(uint64(max(nanoseconds, 0))))
}
