package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconsim/reconsim/internal/apiserver"
	"github.com/reconsim/reconsim/internal/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func namespaceFor(kind *kinds.Kind, namespace string) string {
	if !kind.Namespaced {
		return ""
	}
	return cmp.Or(namespace, metav1.NamespaceDefault)
}

// requestFor addresses an object that is named as kubectl names it.
func (e *engine) requestFor(verb apiserver.Verb, object, namespace string) (*apiserver.Request, error) {
	resource, name, _ := strings.Cut(object, "/")
	kind, err := e.kindNamed(resource)
	if err != nil {
		return nil, err
	}
	return &apiserver.Request{Verb: verb, Kind: kind, Namespace: namespaceFor(kind, namespace), Name: name}, nil
}

func (e *engine) patchStep(from origin, patch *scenarios.Patch) error {
	req, err := e.requestFor(apiserver.Patch, patch.Object, patch.Namespace)
	if err != nil {
		return err
	}
	req.Subresource, req.FieldValidation = patch.Subresource, metav1.FieldValidationStrict
	if patch.JSON != nil {
		req.PatchType = types.JSONPatchType
		req.Patch, err = json.Marshal(patch.JSON)
	} else {
		req.PatchType = types.MergePatchType
		req.Patch, err = json.Marshal(patch.Merge)
	}
	if _, hasStatus := patch.Merge["status"]; hasStatus && patch.Subresource == "" && slices.Contains(req.Kind.Subresources, "status") {
		return errors.New("the server would ignore the status in this patch; give it a step of its own with subresource: status")
	}
	if err != nil {
		return err
	}
	return e.write(from, req)
}

func (e *engine) deleteStep(from origin, remove *scenarios.Delete) error {
	req, err := e.requestFor(apiserver.Delete, remove.Object+remove.Objects, remove.Namespace)
	if err != nil {
		return err
	}
	if remove.GracePeriod != nil {
		req.Delete.GracePeriodSeconds = new(int64(time.Duration(*remove.GracePeriod) / time.Second))
	}
	req.Delete.PropagationPolicy = new(cmp.Or(metav1.DeletionPropagation(remove.Propagation), metav1.DeletePropagationBackground))
	if remove.Objects == "" {
		return e.write(from, req)
	}

	selector, err := labels.Parse(remove.Selector)
	if err != nil {
		return err
	}
	var matches []kinds.Object
	enough := func() bool {
		matches = slices.DeleteFunc(slices.Clone(e.server.List(req.Kind.Resource, req.Namespace)), func(obj kinds.Object) bool {
			return obj.GetDeletionTimestamp() != nil || !selector.Matches(labels.Set(obj.GetLabels()))
		})
		return len(matches) >= max(remove.Count, 1)
	}
	if !enough() && e.upset() {
		e.awaitQuiet(enough)
	}
	if !enough() {
		return e.refused(from, fmt.Errorf("only %d match%s", len(matches), missingHint))
	}
	for _, obj := range matches[:cmp.Or(remove.Count, len(matches))] {
		one := *req
		one.Name, from.text = obj.GetName(), "delete "+refOf(req.Kind, obj).String()
		if err := e.write(from, &one); err != nil || e.stopped {
			return err
		}
	}
	return nil
}

func (e *engine) applyStep(from origin, manifests []scenarios.Manifest) error {
	for _, manifest := range manifests {
		kind, obj, err := e.server.Decode(manifest.Fields)
		if err != nil {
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
		ref := refOf(kind, obj)
		if e.server.Get(kind.Resource, ref.Namespace, ref.Name) != nil {
			if req, err = e.applyPatch(kind, ref, manifest.Fields); err != nil {
				return fmt.Errorf("%s: %w", manifest, err)
			}
		}
		if e.applied == nil {
			e.applied = map[replay.Ref]scenarios.Fields{}
		}
		e.applied[ref] = manifest.Fields
		from.text = "apply " + ref.String()
		if err := e.write(from, req); err != nil || e.stopped {
			return err
		}
	}
	return nil
}

// applyPatch makes kubectl's three-way patch. The manifest last applied is remembered here, not in an annotation.
func (e *engine) applyPatch(kind *kinds.Kind, ref replay.Ref, manifest scenarios.Fields) (*apiserver.Request, error) {
	req := &apiserver.Request{Verb: apiserver.Get, Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
	current, err := json.Marshal(e.server.Do(req).Object)
	last, lastErr := json.Marshal(desired(e.lastApplied(ref)))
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
func (e *engine) lastApplied(ref replay.Ref) scenarios.Fields {
	if manifest, ok := e.applied[ref]; ok {
		return manifest
	}
	for _, manifest := range e.Scenario.Objects {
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

// upset reports whether the schedule may have changed what a step finds.
func (e *engine) upset() bool { return e.departs() || e.Scenario.Seed != 0 && !e.Scenario.Generated }

const missingHint = "; check the namespace or, if a controller makes it, put settle or wait before this step"

func (e *engine) write(from origin, req *apiserver.Request) error {
	req.UserAgent = "kubectl"
	if e.upset() {
		e.awaitQuiet(func() bool { return e.webhooksUp() && e.canWrite(req) })
	}
	response := e.request(from.event(), req)
	e.disturb(0)
	switch {
	case response.Err == nil:
		return nil
	case response.Code == http.StatusNotFound && req.Verb != apiserver.Create:
		return e.refused(from, fmt.Errorf("%w%s", response.Err, missingHint))
	}
	return e.refused(from, response.Err)
}

// refused blames the scenario for a step that could not be done, unless chance wrote it or upset it.
func (e *engine) refused(from origin, err error) error {
	switch {
	case e.upset():
		e.inconclusive("step-refused", "under this schedule step %d, %s, was refused: %v", from.step, from.text, err)
	case !e.Scenario.Generated:
		return err
	}
	return nil
}

func (e *engine) canWrite(req *apiserver.Request) bool {
	return req.Verb == apiserver.Create || e.server.Get(req.Kind.Resource, req.Namespace, req.Name) != nil
}
