package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

// checkPlacement checks the parts of a pod's spec that the scheduler reads.
func checkPlacement(at spot, spec *corev1.PodSpec) {
	at.in("nodeSelector").labels(spec.NodeSelector)
	checkTolerations(at.in("tolerations"), spec.Tolerations)
	for i := range spec.TopologySpreadConstraints {
		checkSpread(at.in("topologySpreadConstraints").item(i), spec.TopologySpreadConstraints, i)
	}
	if spec.Affinity == nil {
		return
	}
	at = at.in("affinity")
	if node, at := spec.Affinity.NodeAffinity, at.in("nodeAffinity"); node != nil {
		checkNodeSelector(at.in(requiredTerms), node.RequiredDuringSchedulingIgnoredDuringExecution)
		for i, term := range node.PreferredDuringSchedulingIgnoredDuringExecution {
			checkWeight(at.in(preferredTerms).item(i), term.Weight)
			checkNodeTerm(at.in(preferredTerms).item(i).in("preference"), term.Preference, false)
		}
	}
	eachAffinityTerm(at, spec.Affinity, checkAffinityTerm)
	for _, side := range affinitySides(spec.Affinity) {
		for i, term := range side.PreferredDuringSchedulingIgnoredDuringExecution {
			checkWeight(at.in(side.name, preferredTerms).item(i), term.Weight)
		}
	}
}

type affinitySide struct {
	name string
	corev1.PodAffinity
}

func affinitySides(affinity *corev1.Affinity) (sides [2]affinitySide) {
	if affinity != nil && affinity.PodAffinity != nil {
		sides[0] = affinitySide{"podAffinity", *affinity.PodAffinity}
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		sides[1] = affinitySide{"podAntiAffinity", corev1.PodAffinity(*affinity.PodAntiAffinity)}
	}
	return sides
}

func eachAffinityTerm(at spot, affinity *corev1.Affinity, visit func(spot, *corev1.PodAffinityTerm)) {
	for _, side := range affinitySides(affinity) {
		for i := range side.RequiredDuringSchedulingIgnoredDuringExecution {
			visit(at.in(side.name, requiredTerms).item(i), &side.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range side.PreferredDuringSchedulingIgnoredDuringExecution {
			visit(at.in(side.name, preferredTerms).item(i).in("podAffinityTerm"), &side.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
}

func checkWeight(term spot, weight int32) {
	if weight < 1 || weight > 100 {
		term.in("weight").invalid(weight, "must be in the range 1-100")
	}
}

func checkAffinityTerm(at spot, term *corev1.PodAffinityTerm) {
	at.in("labelSelector").selector(term.LabelSelector)
	at.in("namespaceSelector").selector(term.NamespaceSelector)
	for _, name := range term.Namespaces {
		at.in("namespace").is(dnsLabel, name)
	}
	checkLabelKeys(at.in("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	checkLabelKeys(at.in("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector)
	checkKeysNotSelected(at, term.MatchLabelKeys, term.LabelSelector)
	for i, key := range term.MatchLabelKeys {
		if slices.Contains(term.MismatchLabelKeys, key) {
			at.in("matchLabelKeys").item(i).invalid(key, "exists in both matchLabelKeys and mismatchLabelKeys")
		}
	}
	at.in("topologyKey").need(term.TopologyKey != "")
	at.in("topologyKey").is(qualifiedName, term.TopologyKey)
}

func checkLabelKeys(at spot, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		at.forbidden("must not be specified when labelSelector is not set")
		return
	}
	for i, key := range keys {
		at.item(i).is(qualifiedName, key)
	}
}

// checkKeysNotSelected allows each key once in the selector, which is where a pod's creation puts it.
func checkKeysNotSelected(at spot, keys []string, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	for i, key := range keys {
		_, labelled := selector.MatchLabels[key]
		uses := count(labelled)
		for _, term := range selector.MatchExpressions {
			uses += count(term.Key == key)
		}
		if uses > 1 && !slices.Contains(keys[i+1:], key) {
			at.item(i).invalid(key, "exists in both matchLabelKeys and labelSelector")
		}
	}
}

func checkNodeSelector(at spot, selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	if len(selector.NodeSelectorTerms) == 0 {
		at.in("nodeSelectorTerms").required("must have at least one node selector term")
	}
	for i, term := range selector.NodeSelectorTerms {
		checkNodeTerm(at.in("nodeSelectorTerms").item(i), term, true)
	}
}

func checkNodeTerm(at spot, term corev1.NodeSelectorTerm, required bool) {
	for i, match := range term.MatchExpressions {
		at := at.in("matchExpressions").item(i)
		switch match.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			at.in("values").need(len(match.Values) > 0)
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			at.in("values").forbidIf(len(match.Values) > 0, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			at.in("values").need(len(match.Values) == 1)
		default:
			at.in("operator").invalid(match.Operator, "not a valid selector operator")
		}
		at.in("key").is(qualifiedName, match.Key)
		for j, value := range match.Values {
			if required {
				at.in("values").item(j).is(labelValue, value)
			}
		}
	}
	for i, match := range term.MatchFields {
		at := at.in("matchFields").item(i)
		if match.Operator == corev1.NodeSelectorOpIn || match.Operator == corev1.NodeSelectorOpNotIn {
			at.in("values").need(len(match.Values) == 1)
		} else {
			at.in("operator").invalid(match.Operator, "not a valid selector operator")
		}
		if match.Key != metav1.ObjectNameField {
			at.in("key").invalid(match.Key, "not a valid field selector key")
			continue
		}
		for j, value := range match.Values {
			at.in("values").item(j).is(dnsSubdomain, value)
		}
	}
}

func checkTolerations(list spot, tolerations []corev1.Toleration) {
	for i, t := range tolerations {
		at := list.item(i)
		at.in("key").isIfSet(qualifiedName, t.Key)
		if t.Key == "" && t.Operator != corev1.TolerationOpExists {
			at.in("operator").invalid(t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			at.in("effect").invalid(t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
		}
		switch {
		case t.Operator == "" || t.Operator == corev1.TolerationOpEqual:
			at.in("operator").is(labelValue, t.Value)
		case oneOf(at.in("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists) && t.Value != "":
			at.in("operator").invalid(t.Value, "value must be empty when `operator` is 'Exists'")
		}
		if t.Effect != "" {
			checkEffect(at.in("effect"), t.Effect)
		}
	}
}

func checkEffect(at spot, effect corev1.TaintEffect) {
	requiredOneOf(at, effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func checkSpread(at spot, all []corev1.TopologySpreadConstraint, i int) {
	spread := &all[i]
	positiveIfSet(at.in("maxSkew"), &spread.MaxSkew)
	at.in("topologyKey").need(spread.TopologyKey != "")
	oneOf(at.in("whenUnsatisfiable"), spread.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	for _, later := range all[i+1:] {
		if later.TopologyKey == spread.TopologyKey && later.WhenUnsatisfiable == spread.WhenUnsatisfiable {
			at.in("{topologyKey, whenUnsatisfiable}").duplicate("{" + spread.TopologyKey + ", " + string(spread.WhenUnsatisfiable) + "}")
			break
		}
	}
	positiveIfSet(at.in("minDomains"), spread.MinDomains)
	if spread.MinDomains != nil && spread.WhenUnsatisfiable != corev1.DoNotSchedule {
		at.in("minDomains").invalid(*spread.MinDomains, "can only use minDomains if whenUnsatisfiable=DoNotSchedule")
	}
	optionalOneOf(at.in("nodeAffinityPolicy"), spread.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	optionalOneOf(at.in("nodeTaintsPolicy"), spread.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	checkLabelKeys(at.in("matchLabelKeys"), spread.MatchLabelKeys, spread.LabelSelector)
	checkKeysNotSelected(at, spread.MatchLabelKeys, spread.LabelSelector)
	at.in("labelSelector").selector(spread.LabelSelector)
}
