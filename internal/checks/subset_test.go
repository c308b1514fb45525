package checks

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

func TestPartOfAgreesWithFields(t *testing.T) {
	for _, kind := range kinds.Builtin().All() {
		for seed := range int64(5) {
			full, sparse := kind.New(), kind.New()
			filler(seed, 0).Fill(full)
			filler(seed, 0.5).Fill(sparse)
			everything := replay.NewObject(full).Fields()
			for _, object := range []*replay.Object{replay.NewObject(full), replay.NewObject(sparse), replay.NewObject(kind.New())} {
				if diff := cmp.Diff(any(object.Fields()), partOf(object, object.Fields())); diff != "" {
					t.Fatalf("%s: %s", kind.Resource, diff)
				}
				// A match may also name what this object leaves out.
				if part := partOf(object, everything); !contains(object.Fields(), part, "", "") {
					t.Fatalf("%s has no %v", kind.Resource, part)
				}
			}
		}
	}
}

// filler leaves out the types whose JSON only parsing can make valid.
func filler(seed int64, nilChance float64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(nilChance).NumElements(0, 1).MaxDepth(12).Funcs(
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*runtime.RawExtension, randfill.Continue) {},
		func(*apiextensionsv1.JSONSchemaProps, randfill.Continue) {},
	)
}
