package vary

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/scenarios"
)

// outage outlasts the five minutes after which a silent node's pods are evicted.
const outage = 10 * time.Minute

// podTroubles has pods fail, start slowly or lose their node, and then lets the cluster recover.
func (w *world) podTroubles(s subject) {
	alive, stopped, slowed := w.alive(s), map[string]bool{}, map[string]bool{}
	for _, pod := range w.childrenOf(s, w.lifespan(s)) {
		if pod.Ref.Resource != "pods" || pod.Node == "" {
			continue
		}
		name, after := brief(pod.Ref), w
		// Nobody need replace a pod that runs once, or that a user made.
		if policy := (path{"spec", "restartPolicy"}).get(pod.Fields); policy == "Always" && pod.Ref != pod.For {
			after = w.endingAs(alive)
		}
		failure := w.merging(pod.Ref, scenarios.Fields{"status": scenarios.Fields{"phase": "Failed", "reason": "Evicted"}})
		failure[0].Patch.Subresource = "status"
		after.playing(alive, failure, settle).offer(0, "%s was evicted by its kubelet, and so failed", name)
		after.playing(alive, w.deleting(pod.Ref), settle).offer(1, "%s was evicted", name)
		if !stopped[pod.Node] {
			stopped[pod.Node] = true
			stop := []scenarios.Step{{StopKubelet: &scenarios.StopKubelet{Node: pod.Node, For: scenarios.Duration(outage)}}}
			after.playing(alive, stop, settle).offer(1, "node/%s stopped for %s", pod.Node, scenarios.Duration(outage))
		}
		if image, _ := (path{"spec", "containers", 0, "image"}).get(pod.Fields).(string); !slowed[image] {
			slowed[image] = true
			w.troubleImage(s, image)
		}
	}
}

func (w *world) troubleImage(s subject, image string) {
	history := w.ownSteps(w.alive(s))
	for rank, outcome := range []string{"neverReady", "fail"} {
		troubled := w.copy()
		troubled.Pods = slices.Concat([]scenarios.PodRule{{Image: image, Outcome: outcome}}, w.Pods)
		troubled.playing(history, w.deleting(s.Ref), settle).
			offer(rank, "the pods of %s %s", image, map[string]string{"neverReady": "were never ready", "fail": "kept failing"}[outcome])
	}
	slow := w.copy()
	slow.Pods = slices.Clone(w.Pods)
	for i := range slow.Pods {
		slow.Pods[i].StartAfter = scenarios.Duration(outage)
	}
	slow.Pods = append(slow.Pods, scenarios.PodRule{Image: image, StartAfter: scenarios.Duration(outage)})
	slow.playing(history).offer(2, "the pods of %s took %s to start", image, scenarios.Duration(outage))
}
