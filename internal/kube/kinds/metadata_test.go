package kinds

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestMetadataIsPlainOnlyIfTheLibraryAcceptsIt(t *testing.T) {
	const owner = "{apiVersion: apps/v1, kind: K, name: o, uid: u, controller: true}"
	ownedBut := func(old, replacement string) string {
		return "ownerReferences: [" + strings.Replace(owner, old, replacement, 1) + "]"
	}
	for fields, valid := range map[string]bool{
		"labels: {a.io/b: c}, annotations: {d: any text}, finalizers: [a.io/b], generation: 1": true,
		ownedBut("", ""): true, ownedBut("apps/", ""): true,
		"generation: -1": false, "labels: {a: b c}": false, "annotations: {a b: c}": false, "finalizers: [a/b/c]": false,
		"finalizers: [orphan, foregroundDeletion]": false, "managedFields: [{operation: Odd}]": false,
		"annotations: {a: " + strings.Repeat("b", validation.TotalAnnotationSizeLimitB) + "}": false,
		"ownerReferences: [" + owner + ", " + owner + "]":                                     false,
		ownedBut("v1", ""): false, ownedBut("v1", "a/v1"): false, ownedBut("apps/v1, kind: K", "v1, kind: Event"): false,
		ownedBut("kind: K,", ""): false, ownedBut("name: o,", ""): false, ownedBut("uid: u,", ""): false,
	} {
		for namespace, fits := range map[string]map[bool]bool{"": {false: true}, "ns": {true: true}, "n.s": nil} {
			for _, namespaced := range []bool{true, false} {
				meta := metav1.ObjectMeta{Name: "a", Namespace: namespace}
				if err := yaml.UnmarshalStrict([]byte("---\n{"+fields+"}"), &meta); err != nil {
					t.Fatal(err)
				}
				errs := validation.ValidateObjectMeta(&meta, namespaced, SubdomainName, nil)
				if want, plain := valid && fits[namespaced], PlainMetadata(&meta, namespaced); plain != want || (len(errs) == 0) != want {
					t.Errorf("%.80s in %q (namespaced: %v): plain is %v, and the library finds %d errors", fields, namespace, namespaced, plain, len(errs))
				}
			}
		}
	}
}
