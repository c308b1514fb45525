package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// aversion is one required anti-affinity term, and the domains of the placed pods that have it.
type aversion struct {
	term    *corev1.PodAffinityTerm
	home    string
	domains actor.Counts[string]
}

// aversions finds the placed pods that will not have a new pod near them.
type aversions struct {
	byTerm map[string]*aversion
	// A term that looks beyond its own namespace is filed under none.
	selectors actor.Selectors[*aversion]
}

func (as *aversions) count(pod *corev1.Pod, node *corev1.Node, n int) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return
	}
	terms := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	for i := range terms {
		term := &terms[i]
		domain, ok := domainOf(node, term.TopologyKey)
		if !ok {
			continue
		}
		data, _ := term.Marshal() // It fails only for values that the API cannot hold.
		id := pod.Namespace + "/" + string(data)
		a := as.byTerm[id]
		if a == nil {
			if as.byTerm == nil {
				as.byTerm = map[string]*aversion{}
			}
			a = &aversion{term: term, home: pod.Namespace}
			as.byTerm[id] = a
			scope := ""
			if staysHome(term) {
				scope = pod.Namespace
			}
			as.selectors.Add(a, scope, actor.Selector(term.LabelSelector))
		}
		a.domains.Add(domain, n)
	}
}

func staysHome(term *corev1.PodAffinityTerm) bool {
	return len(term.Namespaces) == 0 && term.NamespaceSelector == nil
}

// namespacesOf returns the namespaces in which a term of a pod in home looks.
func (ts *topologies) namespacesOf(term *corev1.PodAffinityTerm, home string) []string {
	if staysHome(term) {
		return []string{home}
	}
	names := slices.Clone(term.Namespaces)
	if term.NamespaceSelector != nil {
		selector := actor.Selector(term.NamespaceSelector)
		for _, namespace := range ts.Store.List(actor.Namespaces, "") {
			if selector.Matches(labels.Set(namespace.GetLabels())) {
				names = append(names, namespace.GetName())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// neighbours is the placed pods that a term selects.
type neighbours struct {
	key     string
	tallies []*tally
	weight  int
	// includesSelf is set if the term selects the pod that has it.
	includesSelf bool
}

func (ts *topologies) neighbours(pod *corev1.Pod, term *corev1.PodAffinityTerm, weight int32) neighbours {
	n := neighbours{key: term.TopologyKey, weight: int(weight)}
	selector := actor.Selector(term.LabelSelector)
	for _, namespace := range ts.namespacesOf(term, pod.Namespace) {
		n.tallies = append(n.tallies, ts.tally(ts.layout(term.TopologyKey, "", nil), namespace, selector, true))
		n.includesSelf = n.includesSelf || namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
	}
	return n
}

// near counts those in the node's domain.
func (n neighbours) near(node *corev1.Node) (count int) {
	if domain, ok := domainOf(node, n.key); ok {
		for _, t := range n.tallies {
			count += t.pods[domain]
		}
	}
	return count
}

// company is what a pod wants of other pods, and they of it.
type company struct {
	sought, shunned, preferred []neighbours
	shunnedBy                  []*aversion
	// founder is set for the first pod of a group that seeks its own kind, which may go anywhere.
	founder bool
}

func (ts *topologies) company(pod *corev1.Pod) (c company) {
	c.shunnedBy = ts.aversions.selectors.Selecting(pod.Namespace, pod.Labels)
	for _, a := range ts.aversions.selectors.Selecting("", pod.Labels) {
		if slices.Contains(ts.namespacesOf(a.term, a.home), pod.Namespace) {
			c.shunnedBy = append(c.shunnedBy, a)
		}
	}
	resolve := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, sign int32) (all []neighbours) {
		for i := range required {
			all = append(all, ts.neighbours(pod, &required[i], 0))
		}
		for i := range preferred {
			c.preferred = append(c.preferred, ts.neighbours(pod, &preferred[i].PodAffinityTerm, sign*preferred[i].Weight))
		}
		return all
	}
	if pod.Spec.Affinity == nil {
		return c
	}
	if a := pod.Spec.Affinity.PodAffinity; a != nil {
		c.sought = resolve(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	}
	if a := pod.Spec.Affinity.PodAntiAffinity; a != nil {
		c.shunned = resolve(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
	c.founder = !slices.ContainsFunc(c.sought, func(n neighbours) bool {
		return !n.includesSelf || slices.ContainsFunc(n.tallies, func(t *tally) bool { return len(t.pods) > 0 })
	})
	return c
}

func (c *company) objection(node *corev1.Node) string {
	for _, n := range c.sought {
		if _, ok := domainOf(node, n.key); !ok || !c.founder && n.near(node) == 0 {
			return "node(s) didn't match pod affinity rules"
		}
	}
	for _, n := range c.shunned {
		if n.near(node) > 0 {
			return "node(s) didn't match pod anti-affinity rules"
		}
	}
	for _, a := range c.shunnedBy {
		if domain, ok := domainOf(node, a.term.TopologyKey); ok && a.domains[domain] > 0 {
			return "node(s) didn't satisfy existing pods anti-affinity rules"
		}
	}
	return ""
}

func (c *company) appeal(node *corev1.Node) (sum int) {
	for _, n := range c.preferred {
		sum += n.weight * n.near(node)
	}
	return sum
}
