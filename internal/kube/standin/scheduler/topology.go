package scheduler

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// layout divides the eligible nodes into domains by a label.
type layout struct {
	key string
	// eligible is nil if all nodes are.
	eligible func(*corev1.Node) bool
	domains  actor.Counts[string]
	tallies  map[tallyID]*tally
}

// domainOf returns a node's value for a topology key. Every real node has a host name, so one written without has its own name.
func domainOf(node *corev1.Node, key string) (string, bool) {
	if node == nil {
		return "", false
	}
	value, ok := node.Labels[key]
	if !ok && key == corev1.LabelHostname {
		return node.Name, true
	}
	return value, ok
}

func (l *layout) domainOf(node *corev1.Node) (string, bool) {
	domain, ok := domainOf(node, l.key)
	return domain, ok && (l.eligible == nil || l.eligible(node))
}

type tallyID struct {
	namespace, selector string
	// leaving says whether pods that are being deleted count.
	leaving bool
}

// tally is a running count, by domain, of the placed pods that a selector selects.
type tally struct {
	*layout
	leaving bool
	pods    actor.Counts[string]
	// sizes counts the domains that hold each number of pods.
	sizes actor.Counts[int]
}

func (t *tally) add(pod *corev1.Pod, node *corev1.Node, n int) {
	domain, ok := t.domainOf(node)
	if !ok || pod.DeletionTimestamp != nil && !t.leaving {
		return
	}
	if had := t.pods[domain]; had > 0 {
		t.sizes.Add(had, -1)
	}
	t.pods.Add(domain, n)
	if has := t.pods[domain]; has > 0 {
		t.sizes.Add(has, 1)
	}
}

// least returns the count of the emptiest domain.
func (t *tally) least() int {
	if len(t.pods) < len(t.domains) || len(t.sizes) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(t.sizes)))
}

// topologies keeps the counts that spreading and affinity need, so that placing a pod scans neither nodes nor pods.
type topologies struct {
	*actor.Cluster
	nodes     *nodes
	layouts   map[string]*layout
	selectors actor.Selectors[*tally]
	aversions aversions
}

// layout returns the layout for a key. variant must tell apart any two eligible functions that differ.
func (ts *topologies) layout(key, variant string, eligible func(*corev1.Node) bool) *layout {
	id := key + " " + variant
	l := ts.layouts[id]
	if l == nil {
		l = &layout{key: key, eligible: eligible, tallies: map[tallyID]*tally{}}
		for _, h := range ts.nodes.ring {
			if domain, ok := l.domainOf(h.node); ok {
				l.domains.Add(domain, 1)
			}
		}
		if ts.layouts == nil {
			ts.layouts = map[string]*layout{}
		}
		ts.layouts[id] = l
	}
	return l
}

func (ts *topologies) tally(l *layout, namespace string, selector labels.Selector, leaving bool) *tally {
	if _, selects := selector.Requirements(); !selects {
		return &tally{layout: l}
	}
	id := tallyID{namespace, selector.String(), leaving}
	t := l.tallies[id]
	if t == nil {
		t = &tally{layout: l, leaving: leaving}
		for _, pod := range ts.Pods.Matching(namespace, selector) {
			if placed(pod) != nil {
				t.add(pod, ts.nodes.node(pod.Spec.NodeName), 1)
			}
		}
		l.tallies[id] = t
		ts.selectors.Add(t, namespace, selector)
	}
	return t
}

func (ts *topologies) count(pod *corev1.Pod, n int) {
	node := ts.nodes.node(pod.Spec.NodeName)
	for _, t := range ts.selectors.Selecting(pod.Namespace, pod.Labels) {
		t.add(pod, node, n)
	}
	ts.aversions.count(pod, node, n)
}

// observeNode moves a node, and its pods with it, between domains.
func (ts *topologies) observeNode(before, after *corev1.Node) {
	moved := before == nil || after == nil || !maps.Equal(before.Labels, after.Labels)
	for _, l := range ts.layouts {
		from, was := l.domainOf(before)
		to, is := l.domainOf(after)
		if was {
			l.domains.Add(from, -1)
		}
		if is {
			l.domains.Add(to, 1)
		}
		moved = moved || was != is
	}
	if !moved {
		return
	}
	for _, pod := range ts.Pods.OnNode(cmp.Or(after, before).Name) {
		if placed(pod) == nil {
			continue
		}
		for _, t := range ts.selectors.Selecting(pod.Namespace, pod.Labels) {
			t.add(pod, before, -1)
			t.add(pod, after, 1)
		}
		ts.aversions.count(pod, before, -1)
		ts.aversions.count(pod, after, 1)
	}
}
