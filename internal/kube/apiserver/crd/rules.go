package crd

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Rules are those of the kind CustomResourceDefinition.
var Rules = &kinds.Rules{
	Default: func(obj kinds.Object) { apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(typed(obj)) },
	PrepareCreate: func(obj kinds.Object) {
		typed(obj).Generation, typed(obj).Status = 1, apiextensionsv1.CustomResourceDefinitionStatus{}
		noteStorageVersion(typed(obj))
	},
	PrepareUpdate: func(obj, old kinds.Object) {
		typed(obj).Status = typed(old).Status
		noteStorageVersion(typed(obj))
		if specDigest(typed(obj)) != specDigest(typed(old)) {
			typed(obj).Generation++
		}
	},
	PrepareStatusUpdate: func(obj, old kinds.Object) {
		typed(obj).Spec = typed(old).Spec
		metav1.ResetObjectMetaForStatus(obj, old)
	},
	// The definition's own validation covers its name.
	ValidateName:   func(string, bool) []string { return nil },
	Validate:       validateNew,
	ValidateUpdate: validateUpdate,
	ValidateStatusUpdate: func(obj, old kinds.Object) field.ErrorList {
		return validateDefinitionStatus(internal(typed(obj)), internal(typed(old)))
	},
}

func typed(obj kinds.Object) *apiextensionsv1.CustomResourceDefinition {
	return obj.(*apiextensionsv1.CustomResourceDefinition)
}

func specDigest(definition *apiextensionsv1.CustomResourceDefinition) digest {
	return digestOf(&apiextensionsv1.CustomResourceDefinition{Spec: definition.Spec})
}

func noteStorageVersion(definition *apiextensionsv1.CustomResourceDefinition) {
	at := slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
	if stored := definition.Status.StoredVersions; at >= 0 && !slices.Contains(stored, definition.Spec.Versions[at].Name) {
		definition.Status.StoredVersions = append(slices.Clone(stored), definition.Spec.Versions[at].Name)
	}
}

var (
	verdicts       = NewCache[digest, field.ErrorList]()
	updateVerdicts = NewCache[[2]digest, field.ErrorList]()
)

// essenceOf leaves out the metadata that differs from run to run, which is validated as any object's is.
func essenceOf(obj kinds.Object) *apiextensionsv1.CustomResourceDefinition {
	essence := *typed(obj)
	essence.ObjectMeta = metav1.ObjectMeta{Name: essence.Name}
	if approval, ok := obj.GetAnnotations()[apiextensionsv1.KubeAPIApprovedAnnotation]; ok {
		essence.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: approval}
	}
	return &essence
}

func validateNew(obj kinds.Object) field.ErrorList {
	essence := essenceOf(obj)
	errs, _ := verdicts.Get(digestOf(essence), func() (field.ErrorList, error) {
		return inOrder(validation.ValidateCustomResourceDefinition(context.Background(), internal(essence))), nil
	})
	return errs
}

// validateUpdate remembers too, since an operator with a conversion webhook updates its CRDs each time it starts.
func validateUpdate(obj, old kinds.Object) field.ErrorList {
	after, before := essenceOf(obj), essenceOf(old)
	after.ResourceVersion, before.ResourceVersion = "1", "1" // An update must have one.
	errs, _ := updateVerdicts.Get([2]digest{digestOf(after), digestOf(before)}, func() (field.ErrorList, error) {
		return validation.ValidateCustomResourceDefinitionUpdate(context.Background(), internal(after), internal(before)), nil
	})
	ofMetadata := apivalidation.ValidateObjectMetaUpdate(&typed(obj).ObjectMeta, &typed(old).ObjectMeta, field.NewPath("metadata"))
	return inOrder(append(ofMetadata, errs...))
}

var conversions = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(apiextensions.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	return scheme
}()

// internal converts to the form that the validation library takes.
func internal(definition *apiextensionsv1.CustomResourceDefinition) *apiextensions.CustomResourceDefinition {
	converted := &apiextensions.CustomResourceDefinition{}
	// This fails only on a default or an enum value that is not JSON, which no decoder lets through.
	utilruntime.Must(conversions.Convert(definition.DeepCopy(), converted, nil))
	return converted
}
