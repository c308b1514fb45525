package kinds

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"
)

// What the rules answer is tested in the package conformance. These tests hold what must be true of any object.

func TestNamesResolveAsInKubectl(t *testing.T) {
	for name, want := range map[string]string{
		"po": "/v1, Kind=Pod", "Deployment": "apps/v1, Kind=Deployment", "ev": "/v1, Kind=Event", "events.events.k8s.io": "events.k8s.io/v1, Kind=Event",
		"hpa": "autoscaling/v2, Kind=HorizontalPodAutoscaler", "hpa.v1.autoscaling": "autoscaling/v1, Kind=HorizontalPodAutoscaler",
	} {
		if got := Builtin().Named(name).GVK.String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestScansAcceptOnlyWhatTheLibraryDoes(t *testing.T) {
	values := rapid.StringMatching(`(a{60})?[aZ0._/ -]{0,6}`)
	for name, pair := range map[string][2]format{
		"label": {dnsLabel, utilvalidation.IsDNS1123Label}, "subdomain": {dnsSubdomain, utilvalidation.IsDNS1123Subdomain},
		"qualified name": {qualifiedName, content.IsLabelKey}, "label value": {labelValue, content.IsLabelValue},
		"key": {configKey, utilvalidation.IsConfigMapKey}, "port": {portName, utilvalidation.IsValidPortName},
	} {
		for seed := range 3000 {
			if value := values.Example(seed); !slices.Equal(pair[0](value), pair[1](value)) {
				t.Errorf("%s: %q is accepted, but the library says %q", name, value, pair[1](value))
			}
		}
	}
}

// junk fills an object at random, with words that lead into the rules' branches.
func junk(kind *Kind, seed int64) Object {
	words := []string{"", "", "a", "b", "-", "/", "0", "10%", "None", "Always", "Never", "Indexed", "RollingUpdate", "ClientIP", "LoadBalancer",
		"Localhost", "Prefix", "Namespace", "Object", "cpu", "hugepages-0", "192.0.2.1", "192.0.2.0/24", corev1.PodDeletionCost}
	pick := rand.New(rand.NewPCG(uint64(seed), 0))
	obj := kind.New()
	randfill.NewWithSeed(seed).NilChance(0.4).NumElements(0, 2).MaxDepth(14).Funcs(
		func(s *string, _ randfill.Continue) { *s = words[pick.IntN(len(words))] },
		func(n *int32, _ randfill.Continue) { *n = pick.Int32N(4) - 1 },
		func(q *resource.Quantity, _ randfill.Continue) {
			*q = *resource.NewScaledQuantity(pick.Int64N(3), -resource.Scale(pick.IntN(5)))
		},
		func(*runtime.RawExtension, randfill.Continue) {},
	).Fill(obj)
	return obj
}

func TestAnyObjectGetsARepeatableAnswerAndLeavesTheStoredOneAlone(t *testing.T) {
	for _, kind := range Builtin().All() {
		if kind.Default == nil && kind.Validate == nil {
			continue
		}
		defaulted := func(seed int64) Object {
			obj := junk(kind, seed)
			if kind.Default != nil {
				kind.Default(obj)
			}
			return obj
		}
		parts := []Part{{kind.PrepareUpdate, kind.ValidateUpdate}, {kind.PrepareStatusUpdate, kind.ValidateStatusUpdate}}
		for _, part := range kind.Parts {
			parts = append(parts, part)
		}
		for seed := range int64(25) {
			old := defaulted(seed)
			if kind.Default != nil {
				again := old.DeepCopyObject().(Object)
				if kind.Default(again); !equal(old, again) {
					t.Fatalf("%s, seed %d: defaults change a defaulted object: %s", kind.Resource, seed, cmp.Diff(old, again))
				}
			}
			kind.PrepareCreate(old)
			if kind.Validate != nil {
				if first, second := fmt.Sprint(kind.Validate(old)), fmt.Sprint(kind.Validate(old)); first != second {
					t.Fatalf("%s, seed %d: the errors were %s, then %s", kind.Resource, seed, first, second)
				}
			}
			before := old.DeepCopyObject().(Object)
			for _, part := range parts {
				obj := defaulted(seed + 1000)
				if part.Prepare(obj, old); part.Validate != nil {
					part.Validate(obj, old)
				}
			}
			if !equal(old, before) {
				t.Fatalf("%s, seed %d: an update changed the stored object: %s", kind.Resource, seed, cmp.Diff(before, old))
			}
		}
	}
}

func BenchmarkCreatePod(b *testing.B) {
	kind := Builtin().Named("pod")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: corev1.PodSpec{
			Volumes: []corev1.Volume{{Name: "cache"}},
			Containers: []corev1.Container{{
				Name: "web", Image: "example.com/web:1", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}},
				Env: []corev1.EnvVar{{Name: "MODE", Value: "fast"}}, VolumeMounts: []corev1.VolumeMount{{Name: "cache", MountPath: "/cache"}},
				Resources:      corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http")}}},
			}},
		},
	}
	b.ReportAllocs()
	for b.Loop() {
		obj := pod.DeepCopy()
		kind.Default(obj)
		kind.PrepareCreate(obj)
		if errs := kind.Validate(obj); len(errs) > 0 {
			b.Fatal(errs)
		}
	}
}
