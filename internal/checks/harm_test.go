package checks_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// fumbles makes and deletes a spare object when its update fails.
func fumbles(spare func() client.Object) sim.Option {
	return syncs(func(r *turn) error {
		err := sets("k", "done")(r.ctx, r.Client, r.m)
		if err != nil {
			object := spare()
			object.SetNamespace("default")
			object.SetName("spare")
			return cmp.Or(r.Create(r.ctx, object), r.Delete(r.ctx, object), err)
		}
		return nil
	})
}

func spareAccount() client.Object { return &corev1.ServiceAccount{} }

func TestExtraChurnIsAWarning(t *testing.T) {
	const text, warned = twoObjects + failsUpdate, "passed, warning no-extra-churn"
	account, secret := fumbles(spareAccount), fumbles(func() client.Object { return &corev1.Secret{} })
	wantVerdict(t, inFormat(t, 2, text+"checks: [same-outcome]"), account, warned, "serviceaccount/spare came and went 1 time")
	wantVerdict(t, inFormat(t, 1, text+"checks: [same-outcome, no-extra-churn]"), account, warned)
	wantVerdict(t, inFormat(t, 1, text+"checks: [same-outcome]"), account, "violated same-outcome")
	wantVerdict(t, inFormat(t, 2, text+"checks: [{name: no-extra-churn, level: violation}]"), account, "violated no-extra-churn")
	wantVerdict(t, inFormat(t, 2, text+"checks: [same-outcome, {name: same-outcome, waive: [{object: sa/spare}]}]"), account, "passed")
	wantVerdict(t, inFormat(t, 2, text+"checks: [same-outcome]"), secret, "violated same-outcome", "secret/spare came and went")
}

// keepsOneKey names a generated Secret in its ConfigMap, and deletes any other. With namesFirst it has named that too.
func keepsOneKey(namesFirst bool) sim.Option {
	return syncs(func(r *turn) error {
		if r.m.Data["key"] != "" {
			return nil
		}
		var spare *corev1.Secret
		key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "key-"}}
		if sets("k", "done")(r.ctx, r.Client, r.m.DeepCopy()) != nil {
			spare = key.DeepCopy()
			_ = r.Create(r.ctx, spare)
		}
		name := func(secret *corev1.Secret) error {
			patch := fmt.Appendf(nil, `{"data": {"k": "done", "key": %q}}`, secret.Name)
			return r.Patch(r.ctx, r.m, client.RawPatch("application/merge-patch+json", patch))
		}
		if spare != nil && namesFirst {
			_ = name(spare)
		}
		if err := cmp.Or(r.Create(r.ctx, key), name(key)); err != nil || spare == nil {
			return err
		}
		return r.Delete(r.ctx, spare)
	})
}

func TestDeletingASpareSecretLosesNothing(t *testing.T) {
	const text = twoObjects + failsUpdate + "checks: [same-outcome]"
	wantVerdict(t, inFormat(t, 2, text), keepsOneKey(false), "passed, warning no-extra-churn", "came and went 1 time")
	wantVerdict(t, inFormat(t, 2, text), keepsOneKey(true), "violated same-outcome", "came and went 1 time")
}

func TestASpareInFaultFreeRunsExcusesNoLoss(t *testing.T) {
	// It always makes and deletes one spare. After a failed update it does so again, and may name that one first.
	wasteful := func(namesFirst bool) sim.Option {
		return syncs(func(r *turn) error {
			if r.m.Data["key"] != "" {
				return nil
			}
			issue := func() *corev1.Secret {
				key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "key-"}}
				_ = r.Create(r.ctx, key)
				return key
			}
			name := func(secret *corev1.Secret) error {
				patch := fmt.Appendf(nil, `{"data": {"k": "done", "key": %q}}`, secret.Name)
				return r.Patch(r.ctx, r.m, client.RawPatch("application/merge-patch+json", patch))
			}
			key, spare := issue(), issue()
			if sets("k", "done")(r.ctx, r.Client, r.m.DeepCopy()) != nil {
				second := issue()
				if namesFirst {
					_ = name(second)
				}
				_ = r.Delete(r.ctx, second)
			}
			return cmp.Or(name(key), r.Delete(r.ctx, spare))
		})
	}
	const text = twoObjects + failsUpdate + "checks: [same-outcome]"
	wantVerdict(t, inFormat(t, 2, text), wasteful(false), "passed, warning no-extra-churn", "came and went 2 times")
	wantVerdict(t, inFormat(t, 2, text), wasteful(true), "violated same-outcome", "came and went 2 times")
}

func TestDeletingTheSecretInUseInPlaceOfASpare(t *testing.T) {
	confuses := syncs(func(r *turn) error {
		if r.m.Data["key"] != "" {
			return nil
		}
		key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "key-"}}
		spare := key.DeepCopy()
		name := func(secret *corev1.Secret) error {
			return r.Patch(r.ctx, r.m, client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"data": {"key": %q}}`, secret.Name)))
		}
		if err := cmp.Or(r.Create(r.ctx, key), r.Create(r.ctx, spare), name(key)); err != nil {
			return err
		}
		if sets("k", "done")(r.ctx, r.Client, r.m.DeepCopy()) != nil {
			return cmp.Or(name(spare), sets("k", "done")(r.ctx, r.Client, r.m), r.Delete(r.ctx, key))
		}
		return r.Delete(r.ctx, spare)
	})
	wantVerdict(t, inFormat(t, 2, twoObjects+failsUpdate+"checks: [same-outcome]"), confuses, "violated same-outcome", "had been in use")
}

func TestASecretWithLabelsOfItsOwnIsNoSpare(t *testing.T) {
	issues := syncs(func(r *turn) error {
		if r.m.Data["k"] == "done" {
			return nil
		}
		keyOf := func(user string) *corev1.Secret {
			key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "key-", Labels: map[string]string{"user": user}}}
			_ = r.Create(r.ctx, key)
			return key
		}
		keyOf("a")
		if sets("k", "done")(r.ctx, r.Client, r.m.DeepCopy()) == nil {
			return nil
		}
		return cmp.Or(r.Delete(r.ctx, keyOf("b")), sets("k", "done")(r.ctx, r.Client, r.m))
	})
	wantVerdict(t, inFormat(t, 2, twoObjects+failsUpdate+"checks: [same-outcome]"), issues, "violated same-outcome", "came and went 1 time")
}

func TestASecretThatWasNamedBeforeItWasMadeIsNoSpare(t *testing.T) {
	rotates := syncs(func(r *turn) error {
		if r.m.Data["key"] != "" {
			return nil
		}
		issue := func(name string) *corev1.Secret {
			key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "key-", Name: name}}
			_ = r.Patch(r.ctx, r.m, client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"data": {"k": "done", "key": %q}}`, name)))
			_ = r.Create(r.ctx, key)
			return key
		}
		if sets("k", "done")(r.ctx, r.Client, r.m.DeepCopy()) == nil {
			issue("key-bbbbb")
			return nil
		}
		inUse := issue("key-ccccc")
		issue("key-bbbbb")
		return r.Delete(r.ctx, inUse)
	})
	wantVerdict(t, inFormat(t, 2, twoObjects+failsUpdate+"checks: [same-outcome]"), rotates, "violated same-outcome", "came and went 1 time")
}

func TestAnObjectThatIsBroughtBackComesFirst(t *testing.T) {
	const text = "controllers: [c]\nobjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: b}}, {apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}]\n" +
		"checks: [same-outcome]\nsteps: [{delete: serviceaccount/old}]\n" +
		"schedule: [{fail: {call: {controller: c, verb: update}, code: 500}}, {hold: {call: {controller: c, verb: create}, for: 1m}}]"
	revives := syncs(func(r *turn) error {
		err := sets("k", "done")(r.ctx, r.Client, r.m)
		if err != nil {
			old := metav1.ObjectMeta{Namespace: "default", Name: "old"}
			return cmp.Or(r.Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: old}), r.Create(r.ctx, &corev1.Secret{ObjectMeta: old}), err)
		}
		return nil
	})
	wantVerdict(t, inFormat(t, 2, text), revives, "violated same-outcome", "also, secret/old is there")
}

func TestDamageComesBeforeStatus(t *testing.T) {
	const node = "controllers: [c]\nobjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}, {apiVersion: v1, kind: Node, metadata: {name: a}}," +
		" {apiVersion: v1, kind: Namespace, metadata: {name: a}}]\nchecks: [same-outcome]\n"
	// The Namespace, whose status goes wrong, sorts before the Node.
	controller := func(taints bool) sim.Option {
		return syncs(func(r *turn) error {
			if failed := r.makeChild() != nil; failed {
				return r.makeChild()
			}
			var conditions []string
			for i := range 12 {
				conditions = append(conditions, fmt.Sprintf(`{"type": "T%02d", "status": "True"}`, i))
			}
			patch := func(text string) client.Patch { return client.RawPatch("application/merge-patch+json", []byte(text)) }
			namespace, node := &corev1.Namespace{}, &corev1.Node{}
			namespace.Name, node.Name = "a", "a"
			err := r.Status().Patch(r.ctx, namespace, patch(`{"status": {"conditions": [`+strings.Join(conditions, ",")+`]}}`))
			if taints {
				err = cmp.Or(err, r.Patch(r.ctx, node, patch(`{"spec": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}`)))
			}
			return err
		})
	}
	damage := wantVerdict(t, parse(t, node+failsCreate), controller(true), "violated same-outcome", "more, which -v shows")
	if message := damage.Findings[0].Message; !strings.HasPrefix(message, "node/a ends with spec.taints") {
		t.Errorf("it leads with %s", message)
	}
	var verbose strings.Builder
	report.Text(&verbose, damage.Log(), report.Options{Verbose: true})
	if !strings.Contains(verbose.String(), "also, namespace/a ends with status.conditions[T11].type") {
		t.Errorf("-v hides a difference:\n%s", &verbose)
	}

	status := wantVerdict(t, parse(t, node+failsCreate), controller(false), "violated same-outcome")
	churn := sim.Run(t, parse(t, twoObjects+failsUpdate+"checks: [{name: no-extra-churn, level: violation}]"), fumbles(spareAccount))
	for harm, finding := range []replay.Finding{damage.Findings[0], status.Findings[0], churn.Findings[0], {Outcome: replay.Inconclusive}} {
		if got := checks.Harm(finding); got != harm {
			t.Errorf("the harm of %q is %d, want %d", finding.Message, got, harm)
		}
	}
}

func TestAVolumeComesAndGoesWithItsClaim(t *testing.T) {
	const text = twoObjects + `
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
    provisioner: example.com/disk
checks: [same-outcome]
steps:
  - delay: {call: {verb: delete, resource: persistentvolumeclaims}, for: 10s}
`
	// Only when its delete is slow does the claim last long enough to get a volume.
	brief := syncs(func(r *turn) error {
		if r.m.Data["k"] == "done" {
			return nil
		}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: r.owned("scratch")}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		return cmp.Or(r.Create(r.ctx, claim), r.Delete(r.ctx, claim), sets("k", "done")(r.ctx, r.Client, r.m))
	})
	wantVerdict(t, inFormat(t, 2, text), brief, "passed")
}
