package table_test

import (
	"fmt"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/table"
)

// How the columns compare with a real server's is tested in the package conformance.

func cellsOf(t *testing.T, kind *kinds.Kind, obj kinds.Object) []any {
	t.Helper()
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK)
	obj.SetName("a")
	got, err := table.Of(kind, []kinds.Object{obj}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return got.Rows[0].Cells
}

func TestColumnsEndAtOneThatCannotBeParsed(t *testing.T) {
	kind := &kinds.Kind{
		GVK: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, Custom: true,
		Definition: &apiextensionsv1.CustomResourceDefinition{},
	}
	kind.Definition.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{
		Name: "v1",
		AdditionalPrinterColumns: []apiextensionsv1.CustomResourceColumnDefinition{
			{Name: "Kind", Type: "string", JSONPath: ".kind"},
			{Name: "Ready", Type: "string", JSONPath: ".status.conditions[0"},
			{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
		},
	}}
	if got := fmt.Sprint(cellsOf(t, kind, &unstructured.Unstructured{})); got != "[a Widget]" {
		t.Errorf("the cells are %s", got)
	}
}

func TestTheOlderAnnotationMarksADefaultClass(t *testing.T) {
	class := &storagev1.StorageClass{}
	class.Annotations = map[string]string{"storageclass.beta.kubernetes.io/is-default-class": "true"}
	if got := cellsOf(t, kinds.Builtin().Named("sc"), class)[0]; got != "a (default)" {
		t.Errorf("its name is shown as %q", got)
	}
}
