package crd

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status returns the status that a definition comes to have among the others, which may include itself.
// It gets each name that no other in its group has, and is established once it has had them all.
func Status(definition *apiextensionsv1.CustomResourceDefinition, others []*apiextensionsv1.CustomResourceDefinition, now metav1.Time) apiextensionsv1.CustomResourceDefinitionStatus {
	var resourcesTaken, kindsTaken []string
	for _, other := range others {
		if names := other.Status.AcceptedNames; other.Name != definition.Name && other.Spec.Group == definition.Spec.Group {
			resourcesTaken = append(append(resourcesTaken, names.Plural, names.Singular), names.ShortNames...)
			kindsTaken = append(kindsTaken, names.Kind, names.ListKind)
		}
	}
	status, wanted := definition.Status, definition.Spec.Names
	reason, message := "NoConflicts", "no conflicts found"
	free := func(what string, taken []string, names ...string) bool {
		at := slices.IndexFunc(names, func(name string) bool { return slices.Contains(taken, name) })
		if at >= 0 {
			reason, message = what+"Conflict", fmt.Sprintf("%q is already in use", names[at])
		}
		return at < 0
	}
	accepted := &status.AcceptedNames
	accepted.Categories = wanted.Categories
	if free("Plural", resourcesTaken, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if free("Singular", resourcesTaken, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if free("ShortNames", resourcesTaken, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	if free("Kind", kindsTaken, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if free("ListKind", kindsTaken, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	all := reason == "NoConflicts"
	SetCondition(&status, now, apiextensionsv1.NamesAccepted, all, reason, message)
	if all || apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
		SetCondition(&status, now, apiextensionsv1.Established, true, "InitialNamesAccepted", "the initial names have been accepted")
	} else {
		SetCondition(&status, now, apiextensionsv1.Established, false, "NotAccepted", "not all names are accepted")
	}
	return status
}

// SetCondition sets a condition without changing the slice that the status had.
func SetCondition(status *apiextensionsv1.CustomResourceDefinitionStatus, now metav1.Time, name apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string) {
	condition := apiextensionsv1.CustomResourceDefinitionCondition{Type: name, Status: apiextensionsv1.ConditionFalse, LastTransitionTime: now, Reason: reason, Message: message}
	if holds {
		condition.Status = apiextensionsv1.ConditionTrue
	}
	status.Conditions = slices.Clone(status.Conditions)
	for i, old := range status.Conditions {
		if old.Type == name {
			if old.Status == condition.Status {
				condition.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = condition
			return
		}
	}
	status.Conditions = append(status.Conditions, condition)
}
