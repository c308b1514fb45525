package apiserver

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const managers = ".metadata.managedFields[*].manager"

func TestApplyTracksOwners(t *testing.T) {
	c := newCluster(t)
	c.applyAs("", "cm/a", configMap("name: a", "")).refused(422, "fieldManager")
	if created := c.applyAs("one", "cm/a", configMap("name: a", "p: a, q: a")).has(".metadata.managedFields[0].time", "2030-01-01T00:00:00Z"); created.Code != 201 {
		t.Errorf("an apply that creates answered %d", created.Code)
	}
	c.clock = c.clock.Add(time.Hour)
	c.applyAs("one", "cm/a", configMap("name: a", "p: a, q: a")).ok().changes(0)
	c.applyAs("two", "cm/a", configMap("name: a", "p: b")).refused(409, `conflict with "one": .data.p`)
	c.applyAs("two", "cm/a", configMap("name: a", "p: b"), force).has(".data.p", "b", managers, "one two")
	c.applyAs("one", "cm/a", configMap("name: a", "")).has(".data", `{"p":"b"}`)
	c.merge("cm/a", "{metadata: {managedFields: [{}]}}").has(managers, "")
	c.applyAs("one", "cm/a", configMap("name: a", "p: c")).refused(409, `conflict with "before-first-apply"`)
}

func TestApplyConflictsWithEarlierUpdates(t *testing.T) {
	c := newCluster(t)
	c.create("deploy", deployment("name: web", ""), as("maker")).has(managers, "")
	c.merge("deploy/web/scale", "{spec: {replicas: 4}}", as("scaler")).ok()
	c.applyAs("ops", "deploy/web", deployment("name: web", "replicas: 2")).refused(409, `conflict with "scaler" with subresource "scale"`)
	c.applyAs("ops", "deploy/web", deployment("name: web", ""), dryRun).has(managers, "ops scaler maker").changes(0)
	scale := "{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}, spec: {replicas: 7}}"
	c.applyAs("auto", "deploy/web/scale", scale).refused(409, `conflict with "scaler"`)
	c.applyAs("auto", "deploy/web/scale", scale, force).has(".spec.replicas", "7")
	c.send(Get, "deploy/web").has(managers, "auto maker")
}

func TestWhatAdmissionAddsBelongsToNobody(t *testing.T) {
	c := newCluster(t)
	c.create("pods", pod("name: a", "", "")).ok()
	c.applyAs("ops", "pods/a", "{apiVersion: v1, kind: Pod, metadata: {name: a}}").ok().changes(0)
	c.applyAs("ops", "pods/a", "{apiVersion: v1, kind: Pod, metadata: {labels: {a: b}}}").has(".metadata.managedFields[1].fieldsV1.f:spec.f:tolerations", "", managers, "ops test")
}

func TestLazyManagedFieldsEqualEagerOnes(t *testing.T) {
	for seed := range uint64(4) {
		outcome := func(options Options) string {
			random := rand.New(rand.NewPCG(seed, 0))
			c := newClusterWith(t, options)
			c.create("deploy", deployment("name: web", ""), as("maker")).ok()
			for i := range 1 + 50*int(seed) { // The longer histories outgrow the record.
				c.clock = c.clock.Add(time.Second)
				manager := as(fmt.Sprint("m", random.IntN(3)))
				switch random.IntN(4) {
				case 0:
					c.merge("deploy/web/status", fmt.Sprintf("{status: {replicas: %d}}", i+1), manager).ok()
				case 1:
					c.merge("deploy/web/scale", fmt.Sprintf("{spec: {replicas: %d}}", i+2), manager).ok()
				case 2:
					c.merge("deploy/web", fmt.Sprintf("{metadata: {labels: {l%d: v%d}}}", random.IntN(4), i), manager).ok()
				default:
					c.patch("deploy/web", types.StrategicMergePatchType, fmt.Sprintf("{spec: {template: {spec: {containers: [{name: c%d, image: i%d}]}}}}", random.IntN(3), i), manager).ok()
				}
			}
			if kept := len(c.tables["deployments.apps"].entries[objectKey{"default", "web"}].writes); kept > maxWrites {
				t.Errorf("the record holds %d writes", kept)
			}
			return c.applyAs("ops", "deploy/web", deployment("name: web", "")).field(".metadata.managedFields")
		}
		if lazy, eager := outcome(Options{}), outcome(Options{ManagedFields: true}); lazy != eager {
			t.Errorf("seed %d:\nlazy  %s\neager %s", seed, lazy, eager)
		}
	}
}

func TestWritesOfASpecAndItsStatusMayPassEachOther(t *testing.T) {
	outcome := func(options Options) string {
		c := newClusterWith(t, options)
		c.create("deploy", deployment("name: web", ""), as("maker")).ok()
		for i := range 4 * maxWrites {
			c.clock = c.clock.Add(time.Second)
			c.merge("deploy/web", fmt.Sprintf("{metadata: {annotations: {a%d: x}}, spec: {replicas: %d}}", i/50, i+2), as("sizer")).ok()
			c.merge("deploy/web/status", fmt.Sprintf("{metadata: {annotations: {s%d: x}}, status: {replicas: %d}}", i/70, i+1), as("counter")).ok()
		}
		if writes := c.tables["deployments.apps"].entries[objectKey{"default", "web"}].writes; len(writes) > 0 && writes[0].earlier != nil {
			t.Error("the record had to be worked out")
		}
		return c.applyAs("ops", "deploy/web", deployment("name: web", "")).field(".metadata.managedFields")
	}
	if lazy, eager := outcome(Options{}), outcome(Options{ManagedFields: true}); lazy != eager {
		t.Errorf("lazy  %s\neager %s", lazy, eager)
	}
}

func TestALongRecordGivesNobodyWhatAWebhookAdded(t *testing.T) {
	outcome := func(eager bool) string {
		c := newClusterWith(t, Options{ManagedFields: eager, GuessWebhooks: true, Webhooks: handlers{
			"/mutate-example-com-v1-widget": admitting(func(req *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
				response := admissionv1.AdmissionResponse{Allowed: true}
				if req.Operation == admissionv1.Update {
					response.Patch = []byte(`[{"op":"add","path":"/spec/ratio","value":5}]`)
				}
				return response
			}),
		}}, widgets)
		c.create("widgets", widget("name: w", ""), as("maker")).ok()
		for i := range 2 * maxWrites {
			c.merge("widgets/w", fmt.Sprintf("{metadata: {labels: {turn: t%d}}}", i), as("labeller")).ok()
		}
		return c.applyAs("ops", "widgets/w", widget("name: w", "")).field(".metadata.managedFields")
	}
	if lazy, eager := outcome(false), outcome(true); lazy != eager {
		t.Errorf("lazy  %s\neager %s", lazy, eager)
	}
}

// Both clusters go through the same history, so the second finds every merge remembered, from other times and versions.
func TestARememberedMergeEqualsAFreshOne(t *testing.T) {
	bodies := []string{
		deployment("name: web", ""), deployment("name: web, labels: {a: b}", "replicas: 2"),
		deployment("name: web, creationTimestamp: null", "replicas: 3"), deployment(`name: web, resourceVersion: "1"`, ""),
	}
	for seed := range int64(2) {
		random, c := rand.New(rand.NewPCG(0, 0)), newClusterWith(t, Options{Seed: seed, ManagedFields: true})
		c.create("deploy", deployment("name: web", ""), as("maker")).ok()
		for i := range 60 {
			c.clock = c.clock.Add(time.Duration(seed+1) * time.Minute)
			c.merge("deploy/web/status", fmt.Sprintf("{status: {replicas: %d}}", i+int(seed))).ok()
			body, manager := bodies[random.IntN(len(bodies))], fmt.Sprint("m", random.IntN(2))
			req := &Request{Patch: []byte(body), FieldManager: manager, Force: new(true)}
			call, live := c.newCall(c.Kinds().Named("deploy"), req, &Response{}), c.Get("deployments.apps", "default", "web")
			applied := &unstructured.Unstructured{Object: parse(t, body)}
			var results []string
			for _, merge := range []func(kinds.Object, *unstructured.Unstructured) (kinds.Object, error){call.merge, call.rememberedMerge} {
				obj, err := merge(live, applied)
				if err != nil {
					t.Fatal(err)
				}
				obj.SetManagedFields(restamp(obj.GetManagedFields(), c.now(), live.GetManagedFields()))
				results = append(results, encode(obj))
			}
			if results[0] != results[1] {
				t.Fatalf("apply %d of %s:\nfresh      %s\nremembered %s", i, body, results[0], results[1])
			}
			c.applyAs(manager, "deploy/web", body, force)
		}
	}
}

func TestPatchingPartsEqualsPatchingTheWhole(t *testing.T) {
	c := newCluster(t, deployment("name: web, labels: {a: b}, finalizers: [a.io/x, a.io/y]", "strategy: {rollingUpdate: {maxSurge: 2}}"))
	old := c.Get("deployments.apps", "default", "web")
	for _, patch := range []string{
		"{}", "{metadata: null}", "{kind: Other}", "{Spec: {replicas: 2}}", "{metadata: {labels: {a: null, c: d}, creationTimestamp: null}}",
		"{spec: {strategy: {$retainKeys: [type], type: Recreate}}}", "{spec: {template: {$patch: replace, metadata: {name: x}}}}",
		"{metadata: {$deleteFromPrimitiveList/finalizers: [a.io/x]}}", "{metadata: {$setElementOrder/finalizers: [a.io/y, a.io/x]}}",
		"{spec: {template: {spec: {containers: [{name: main, $patch: delete}], securityContext: {runAsUser: 1}}}}, status: {replicas: 1}}",
		"{spec: {selector: {matchLabels: {x: z}}, template: null}}",
	} {
		call := c.newCall(c.Kinds().Named("deploy"), &Request{Patch: []byte(encode(parse(t, patch)))}, &Response{})
		for name, merge := range map[string]merger{"merge": call.mergeJSON, "strategic": call.mergeStrategically} {
			whole, _, _, wholeErr := merge(old, parse(t, patch))
			named := partsNamedBy(parse(t, patch), old)
			partial, _, _, err := merge(named.extract(old), parse(t, patch))
			if err != nil || wholeErr != nil {
				t.Fatalf("%s %s: %v, %v", name, patch, err, wholeErr)
			}
			if got := named.graft(partial, old); encode(got) != encode(whole) {
				t.Errorf("%s %s:\ngot  %s\nwant %s", name, patch, encode(got), encode(whole))
			}
		}
	}
}

func TestScalingToZeroClaimsNothing(t *testing.T) {
	c := newCluster(t, deployment("name: web", ""))
	c.merge("deploy/web/scale", "{spec: {replicas: 0}}", as("scaler")).ok()
	c.applyAs("ops", "deploy/web", deployment("name: web", "replicas: 2")).has(".spec.replicas", "2")
}
