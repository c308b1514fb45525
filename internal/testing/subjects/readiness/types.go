package readiness

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "readiness.node.x-k8s.io", Version: "v1alpha1"}

// NodeReadinessRule keeps a taint on the nodes whose conditions are not yet as required.
type NodeReadinessRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// Spec says which nodes need which conditions.
type Spec struct {
	Conditions []Requirement `json:"conditions"`
	// ConditionPolicy is allOf or anyOf, and EnforcementMode continuous or bootstrap-only.
	ConditionPolicy string               `json:"conditionPolicy,omitempty"`
	EnforcementMode string               `json:"enforcementMode"`
	Taint           corev1.Taint         `json:"taint"`
	NodeSelector    metav1.LabelSelector `json:"nodeSelector"`
	DryRun          bool                 `json:"dryRun,omitempty"`
}

// Requirement is the status that one condition must have.
type Requirement struct {
	Type           corev1.NodeConditionType `json:"type"`
	RequiredStatus corev1.ConditionStatus   `json:"requiredStatus"`
	DefaultStatus  corev1.ConditionStatus   `json:"defaultStatus,omitempty"`
}

// Status reports on each matching node.
type Status struct {
	ObservedGeneration int64         `json:"observedGeneration,omitempty"`
	AppliedNodes       []string      `json:"appliedNodes,omitempty"`
	FailedNodes        []Failure     `json:"failedNodes,omitempty"`
	NodeEvaluations    []Evaluation  `json:"nodeEvaluations,omitempty"`
	DryRunResults      DryRunResults `json:"dryRunResults,omitzero"`
}

// Failure is a node whose taint could not be changed.
type Failure struct {
	NodeName           string      `json:"nodeName"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	LastEvaluationTime metav1.Time `json:"lastEvaluationTime"`
}

// Evaluation is what was found on a node.
type Evaluation struct {
	NodeName           string            `json:"nodeName"`
	ConditionResults   []ConditionResult `json:"conditionResults"`
	TaintStatus        string            `json:"taintStatus"`
	LastEvaluationTime metav1.Time       `json:"lastEvaluationTime"`
}

// ConditionResult is a condition's status beside the required one.
type ConditionResult struct {
	Type           corev1.NodeConditionType `json:"type"`
	CurrentStatus  corev1.ConditionStatus   `json:"currentStatus"`
	RequiredStatus corev1.ConditionStatus   `json:"requiredStatus"`
}

// DryRunResults says what enforcing the rule would do. A risky node lacks one of the conditions.
type DryRunResults struct {
	AffectedNodes   int32  `json:"affectedNodes"`
	TaintsToAdd     int32  `json:"taintsToAdd"`
	TaintsToRemove  int32  `json:"taintsToRemove"`
	RiskyOperations int32  `json:"riskyOperations"`
	Summary         string `json:"summary"`
}

// NodeReadinessRuleList is a list of rules.
type NodeReadinessRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeReadinessRule `json:"items"`
}

// DeepCopy returns a copy that shares nothing.
func (r *NodeReadinessRule) DeepCopy() *NodeReadinessRule {
	out := *r
	out.ObjectMeta = *r.ObjectMeta.DeepCopy()
	out.Spec.Conditions, out.Spec.Taint, out.Spec.NodeSelector = slices.Clone(r.Spec.Conditions), *r.Spec.Taint.DeepCopy(), *r.Spec.NodeSelector.DeepCopy()
	status := &out.Status
	status.AppliedNodes, status.FailedNodes, status.NodeEvaluations = slices.Clone(status.AppliedNodes), slices.Clone(status.FailedNodes), slices.Clone(status.NodeEvaluations)
	for i, evaluation := range status.NodeEvaluations {
		status.NodeEvaluations[i].ConditionResults = slices.Clone(evaluation.ConditionResults)
	}
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (r *NodeReadinessRule) DeepCopyObject() runtime.Object { return r.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *NodeReadinessRuleList) DeepCopyObject() runtime.Object {
	out := &NodeReadinessRuleList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]NodeReadinessRule, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}

func (f Failure) node() string    { return f.NodeName }
func (e Evaluation) node() string { return e.NodeName }

type nodeEntry interface{ node() string }

// replace gives a node the entry that it has in from, if any, and keeps the list in name order.
func replace[T nodeEntry](list []T, node string, from ...T) []T {
	list = slices.DeleteFunc(list, func(entry T) bool { return entry.node() == node })
	if i := slices.IndexFunc(from, func(entry T) bool { return entry.node() == node }); i >= 0 {
		list = append(list, from[i])
	}
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(a.node(), b.node()) })
	return list
}

// listApplied sets AppliedNodes to those that have been evaluated and have no failure.
func (s *Status) listApplied() {
	s.AppliedNodes = nil
	for _, evaluation := range s.NodeEvaluations {
		if !slices.ContainsFunc(s.FailedNodes, func(f Failure) bool { return f.NodeName == evaluation.NodeName }) {
			s.AppliedNodes = append(s.AppliedNodes, evaluation.NodeName)
		}
	}
}
