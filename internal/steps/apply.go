package steps

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (p *Player) apply(from replay.Step, step scenarios.Step) error {
	manifests := step.Apply
	for _, manifest := range manifests {
		kind, obj, err := p.cluster.Decode(manifest.Fields)
		switch {
		case err != nil && len(manifests) == 1: // The step's own text names it.
			return err
		case err != nil:
			return fmt.Errorf("%s: %w", manifest, err)
		}
		obj.SetNamespace(namespaceFor(kind, obj.GetNamespace()))
		// A dump names the versions of another cluster.
		obj.SetResourceVersion("")
		obj.SetUID("")
		if node, isNode := obj.(*corev1.Node); isNode && manifest.Fields["status"] == nil {
			node.Status.Capacity = apiserver.NodeRoom()
			node.Status.Conditions = []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}}
		}
		req := &apiserver.Request{Verb: apiserver.Create, Kind: kind, Namespace: obj.GetNamespace(), Body: obj}
		ref := match.RefOf(kind, obj)
		if p.perturbed() { // A late controller may still hold the namesake that an earlier step deleted.
			p.cluster.SettleUnless(func() bool {
				namesake := p.cluster.Get(kind.Resource, ref.Namespace, ref.Name)
				return namesake == nil || namesake.GetDeletionTimestamp() == nil
			})
		}
		if p.cluster.Get(kind.Resource, ref.Namespace, ref.Name) != nil {
			if req, err = p.applyPatch(kind, ref, manifest.Fields); err != nil {
				return fmt.Errorf("%s: %w", manifest, err)
			}
		}
		p.applied[ref] = manifest.Fields
		from.Text = "apply " + ref.String()
		if err := p.write(from, req); err != nil || p.cluster.Stopped() {
			return err
		}
	}
	return nil
}

func (p *Player) checkApply(step scenarios.Step) (err error) {
	for _, manifest := range step.Apply {
		kind, obj, decodeErr := p.cluster.Decode(manifest.Fields)
		if err = errors.Join(err, decodeErr); decodeErr == nil && kind.GVK.Kind == "CustomResourceDefinition" {
			p.cluster.Do(&apiserver.Request{Verb: apiserver.Create, Kind: kind, Body: obj}) // Later steps may use it.
		}
	}
	return err
}

// applyPatch makes kubectl's three-way patch. The manifest last applied is remembered here, not in an annotation.
func (p *Player) applyPatch(kind *kinds.Kind, ref replay.Ref, manifest scenarios.Fields) (*apiserver.Request, error) {
	req := &apiserver.Request{Verb: apiserver.Get, Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
	current, err := json.Marshal(p.cluster.Do(req).Object)
	last, lastErr := json.Marshal(desired(p.lastApplied(ref)))
	wanted, wantedErr := json.Marshal(desired(manifest))
	if err := errors.Join(err, lastErr, wantedErr); err != nil {
		return nil, err
	}
	req.Verb = apiserver.Patch
	if kind.Custom {
		req.PatchType = types.MergePatchType
		req.Patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(last, wanted, current)
		return req, err
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(kind.New())
	if err != nil {
		return nil, err
	}
	req.PatchType = types.StrategicMergePatchType
	req.Patch, err = strategicpatch.CreateThreeWayMergePatch(last, wanted, current, schema, true)
	return req, err
}

// lastApplied returns the object's last manifest: a step's, or the one that it was loaded from unless that was a dump.
func (p *Player) lastApplied(ref replay.Ref) scenarios.Fields {
	if manifest, ok := p.applied[ref]; ok {
		return manifest
	}
	for _, manifest := range p.scenario.Objects {
		obj := unstructured.Unstructured{Object: manifest.Fields}
		sameNamespace := ref.Namespace == "" || cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault) == ref.Namespace
		if obj.GetName() == ref.Name && obj.GetKind() == ref.Kind && sameNamespace && obj.GetUID() == "" {
			return manifest.Fields
		}
	}
	return nil
}

// desired returns a manifest without what the server and controllers keep in it.
func desired(manifest scenarios.Fields) scenarios.Fields {
	wanted := scenarios.Fields{}
	maps.Copy(wanted, manifest)
	delete(wanted, "status")
	if metadata, ok := wanted["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, kept := range []string{"namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			delete(metadata, kept)
		}
		wanted["metadata"] = metadata
	}
	return wanted
}
