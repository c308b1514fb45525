package shape

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Builtin returns the shape of a built-in kind's objects, as they are stored.
func Builtin(kind *kinds.Kind) Shape {
	if kind.View != nil {
		kind = kind.View.Storage
	}
	changed := map[string]func() Shape{
		"kind":       func() Shape { return oneOf(kind.GVK.Kind) },
		"apiVersion": func() Shape { return oneOf(kind.GVK.GroupVersion().String()) },
	}
	if kind.Resource == "secrets" {
		changed["stringData"] = nil // It is only written: the server moves it to data.
	}
	return ofType(reflect.TypeOf(kind.New())).with(changed)
}

// AnyObject is what the objects of all kinds have in common.
func AnyObject() Shape { return Shape{Type: Object, others: anything}.with(commonFields()) }

func commonFields() map[string]func() Shape {
	return fieldsOf(reflect.TypeFor[metav1.PartialObjectMetadata]())
}

func oneOf(values ...string) Shape { return Shape{Type: Text, Enum: values} }

// special holds the types whose JSON is not their fields', and the enums that scenarios often name.
// Go's types do not list their constants.
var special = map[reflect.Type]Shape{
	reflect.TypeFor[resource.Quantity]():  {Type: Text, Meaning: Quantity},
	reflect.TypeFor[intstr.IntOrString](): {Type: Text | Number},
	reflect.TypeFor[metav1.Time]():        {Type: Text},
	reflect.TypeFor[metav1.MicroTime]():   {Type: Text},
	reflect.TypeFor[[]byte]():             {Type: Text, Meaning: Base64},

	reflect.TypeFor[metav1.ConditionStatus]():            oneOf("True", "False", "Unknown"),
	reflect.TypeFor[corev1.ConditionStatus]():            oneOf("True", "False", "Unknown"),
	reflect.TypeFor[corev1.PodPhase]():                   oneOf("Pending", "Running", "Succeeded", "Failed", "Unknown"),
	reflect.TypeFor[corev1.PodQOSClass]():                oneOf("Guaranteed", "Burstable", "BestEffort"),
	reflect.TypeFor[corev1.RestartPolicy]():              oneOf("Always", "OnFailure", "Never"),
	reflect.TypeFor[corev1.PullPolicy]():                 oneOf("Always", "IfNotPresent", "Never"),
	reflect.TypeFor[corev1.TaintEffect]():                oneOf("NoSchedule", "PreferNoSchedule", "NoExecute"),
	reflect.TypeFor[corev1.NamespacePhase]():             oneOf("Active", "Terminating"),
	reflect.TypeFor[corev1.PersistentVolumeClaimPhase](): oneOf("Pending", "Bound", "Lost"),
	reflect.TypeFor[corev1.PersistentVolumePhase]():      oneOf("Pending", "Available", "Bound", "Released", "Failed"),
	reflect.TypeFor[corev1.Protocol]():                   oneOf("TCP", "UDP", "SCTP"),
	reflect.TypeFor[corev1.ServiceType]():                oneOf("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
	reflect.TypeFor[appsv1.DeploymentStrategyType]():     oneOf("Recreate", "RollingUpdate"),
	reflect.TypeFor[appsv1.PodManagementPolicyType]():    oneOf("OrderedReady", "Parallel"),
	reflect.TypeFor[batchv1.ConcurrencyPolicy]():         oneOf("Allow", "Forbid", "Replace"),

	reflect.TypeFor[corev1.PersistentVolumeReclaimPolicy](): oneOf("Retain", "Delete", "Recycle"),
	reflect.TypeFor[corev1.PersistentVolumeAccessMode](): oneOf(
		"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"),
}

func ofType(t reflect.Type) Shape {
	if known, ok := special[t]; ok {
		return known
	}
	element := func() Shape { return ofType(t.Elem()) }
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return element()
	case kind == reflect.Interface || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return Shape{}
	case kind == reflect.Struct:
		return Shape{Type: Object, fields: func() map[string]func() Shape { return fieldsOf(t) }}
	case kind == reflect.Map:
		return Shape{Type: Object, others: element}
	case kind == reflect.Slice:
		return Shape{Type: List, others: element}
	case kind == reflect.String:
		return Shape{Type: Text}
	case kind == reflect.Bool:
		return Shape{Type: Bool}
	}
	return Shape{Type: Number}
}

var structFields sync.Map // reflect.Type to map[string]func() Shape

func fieldsOf(t reflect.Type) map[string]func() Shape {
	if fields, ok := structFields.Load(t); ok {
		return fields.(map[string]func() Shape)
	}
	fields := map[string]func() Shape{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldsOf(field.Type))
		case t == reflect.TypeFor[metav1.ObjectMeta]() && (name == "name" || name == "namespace"):
			fields[name] = func() Shape { return Shape{Type: Text, Meaning: Meaning(name)} }
		case name != "" && name != "-":
			fields[name] = func() Shape { return ofType(field.Type) }
		}
	}
	structFields.Store(t, fields)
	return fields
}
