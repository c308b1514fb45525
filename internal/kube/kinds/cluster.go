package kinds

import (
	"slices"
	"strconv"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
)

var namespaceRules = rules[corev1.Namespace]{
	name: validation.NameIsDNSLabel,
	defaults: func(n *corev1.Namespace) {
		fill(&n.Status.Phase, corev1.NamespaceActive)
		labelNamespace(n)
	},
	halves: split(func(n *corev1.Namespace) (*corev1.NamespaceSpec, *corev1.NamespaceStatus) { return &n.Spec, &n.Status }),
	create: func(n *corev1.Namespace) {
		n.Status.Phase = corev1.NamespaceActive
		labelNamespace(n) // A generated name is known only now.
		if !slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) {
			n.Spec.Finalizers = append(n.Spec.Finalizers, corev1.FinalizerKubernetes)
		}
	},
	update: func(n, old *corev1.Namespace) { n.Spec = old.Spec },
	check: func(root spot, n, _ *corev1.Namespace) {
		for _, finalizer := range n.Spec.Finalizers {
			checkNamespaceFinalizer(root.in("spec", "finalizers"), finalizer)
		}
	},
	checkStatus: func(root spot, n, _ *corev1.Namespace) {
		if n.DeletionTimestamp == nil && n.Status.Phase != corev1.NamespaceActive {
			root.in("status", "Phase").invalid(n.Status.Phase, "may only be 'Active' if `deletionTimestamp` is empty")
		} else if n.DeletionTimestamp != nil && n.Status.Phase != corev1.NamespaceTerminating {
			root.in("status", "Phase").invalid(n.Status.Phase, "may only be 'Terminating' if `deletionTimestamp` is not empty")
		}
	},
	parts: map[string]part[corev1.Namespace]{"finalize": {
		prepare: func(n, old *corev1.Namespace) { n.Status = old.Status },
		check: func(root spot, n, _ *corev1.Namespace) {
			for i, finalizer := range n.Spec.Finalizers {
				checkNamespaceFinalizer(root.in("spec", "finalizers").item(i), finalizer)
			}
		},
	}},
	fields:             map[string]func(*corev1.Namespace) string{"status.phase": func(n *corev1.Namespace) string { return string(n.Status.Phase) }},
	noDeleteCollection: true, returnsDeleted: true,
}

func labelNamespace(n *corev1.Namespace) {
	if n.Name != "" && n.Labels[corev1.LabelMetadataName] != n.Name {
		metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelMetadataName, n.Name)
	}
}

func checkNamespaceFinalizer(at spot, finalizer corev1.FinalizerName) {
	at.is(qualifiedName, string(finalizer))
	if !strings.Contains(string(finalizer), "/") && !slices.Contains([]corev1.FinalizerName{"kubernetes", "orphan", "foregroundDeletion"}, finalizer) {
		at.invalid(finalizer, "name is neither a standard finalizer name nor is it fully qualified")
	}
}

// A Node is the one kind whose create keeps the status, since a kubelet registers in one request.
var nodeRules = rules[corev1.Node]{
	defaults: func(n *corev1.Node) {
		if len(n.Status.Allocatable) == 0 {
			n.Status.Allocatable = n.Status.Capacity.DeepCopy()
		}
		roundUp(n.Status.Capacity, n.Status.Allocatable)
		if spec := &n.Spec; spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR) {
			spec.PodCIDRs = []string{spec.PodCIDR}
		} else if len(spec.PodCIDRs) > 0 {
			spec.PodCIDR = spec.PodCIDRs[0]
		}
		n.Spec.ConfigSource = nil //nolint:staticcheck // The feature is gone, so the server drops it.
	},
	update:       func(n, old *corev1.Node) { n.Status = old.Status },
	statusUpdate: func(n, old *corev1.Node) { n.Spec = old.Spec },
	check:        checkNode,
	checkStatus:  checkNode,
	fields: map[string]func(*corev1.Node) string{
		"spec.unschedulable": func(n *corev1.Node) string { return strconv.FormatBool(n.Spec.Unschedulable) },
	},
}

func checkNode(root spot, n, old *corev1.Node) {
	for i, taint := range n.Spec.Taints {
		at := root.in("metadata", "taints").item(i)
		at.in("key").is(qualifiedName, taint.Key)
		at.in("value").is(labelValue, taint.Value)
		checkEffect(at.in("effect"), taint.Effect)
		if slices.ContainsFunc(n.Spec.Taints[:i], func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			at.duplicate(taint)
		}
	}
	for name, quantity := range sorted(root, n.Status.Capacity) {
		checkQuantity(root.in("status", "capacity", string(name)), name, quantity)
	}
	for name, quantity := range sorted(root, n.Status.Allocatable) {
		checkQuantity(root.in("status", "allocatable", string(name)), name, quantity)
	}
	cidrs, at := n.Spec.PodCIDRs, root.in("spec", "podCIDRs")
	for i, cidr := range cidrs {
		at.item(i).cidr(cidr)
	}
	if dual, _ := netutils.IsDualStackCIDRStrings(cidrs); len(cidrs) > 2 || len(cidrs) == 2 && !dual {
		at.invalid(cidrs, "may specify no more than one CIDR for each IP family")
	}
	if old == nil {
		return
	}
	for i, address := range n.Status.Addresses {
		if slices.Contains(n.Status.Addresses[:i], address) {
			root.in("status", "addresses").item(i).duplicate(address)
		}
	}
	at.forbidIf(len(old.Spec.PodCIDRs) > 0 && !slices.Equal(cidrs, old.Spec.PodCIDRs), `node updates may not change podCIDR except from "" to valid`)
	root.in("spec", "providerID").forbidIf(old.Spec.ProviderID != "" && n.Spec.ProviderID != old.Spec.ProviderID,
		`node updates may not change providerID except from "" to valid`)
}

var leaseRules = rules[coordinationv1.Lease]{
	// Coordinated leader election is off.
	defaults: func(l *coordinationv1.Lease) { l.Spec.Strategy, l.Spec.PreferredHolder = nil, nil },
	check: func(root spot, l, _ *coordinationv1.Lease) {
		positiveIfSet(root.in("spec", "leaseDurationSeconds"), l.Spec.LeaseDurationSeconds)
		nonNegativeIfSet(root.in("spec", "leaseTransitions"), l.Spec.LeaseTransitions)
	},
	createOnUpdate: true, needsVersion: true,
}

// SystemPriorities are the values of the PriorityClasses that every cluster has.
var SystemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

var priorityClassRules = rules[schedulingv1.PriorityClass]{
	defaults: func(c *schedulingv1.PriorityClass) { fillPointer(&c.PreemptionPolicy, corev1.PreemptLowerPriority) },
	changed:  func(_, _ *schedulingv1.PriorityClass) bool { return false },
	check: func(root spot, c, old *schedulingv1.PriorityClass) {
		if old != nil {
			root.in("value").forbidIf(c.Value != old.Value, "may not be changed in an update.")
			root.in("preemptionPolicy").immutable(c.PreemptionPolicy, old.PreemptionPolicy)
			return
		}
		if value, known := SystemPriorities[c.Name]; strings.HasPrefix(c.Name, "system-") {
			root.in("metadata", "name").forbidIf(!known || value != c.Value || c.GlobalDefault, "priority class names with 'system-' prefix are reserved for system use only")
		} else {
			root.in("value").forbidIf(c.Value > 1_000_000_000, "maximum allowed value of a user defined priority is 1000000000")
		}
		checkPreemptionPolicy(root.in("preemptionPolicy"), c.PreemptionPolicy)
	},
}

var runtimeClassRules = rules[nodev1.RuntimeClass]{
	check: func(root spot, c, old *nodev1.RuntimeClass) {
		root.in("handler").is(dnsLabel, c.Handler)
		if old != nil {
			root.in("handler").immutable(c.Handler, old.Handler)
		}
		if c.Overhead != nil {
			checkOverhead(root.in("overhead"), c.Overhead.PodFixed)
		}
		if c.Scheduling != nil {
			root.in("scheduling", "nodeSelector").labels(c.Scheduling.NodeSelector)
			tolerations, at := c.Scheduling.Tolerations, root.in("scheduling", "tolerations")
			checkTolerations(at.in("tolerations"), tolerations)
			for i, toleration := range tolerations {
				if slices.ContainsFunc(tolerations[:i], func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
					at.item(i).duplicate(toleration)
				}
			}
		}
	},
	createOnUpdate: true, needsVersion: true,
}
