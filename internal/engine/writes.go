package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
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
	case !e.Scenario.Generated && req.Verb == apiserver.Create && apierrors.IsInvalid(response.Err) && !e.hasWebhooks():
		return response.Err // No schedule makes a manifest valid.
	case response.Code == http.StatusNotFound && req.Verb != apiserver.Create:
		return e.refused(from, fmt.Errorf("%w%s", response.Err, missingHint))
	}
	return e.refused(from, response.Err)
}

// refused blames the scenario for a step that could not be done, unless chance wrote it or upset it.
func (e *engine) refused(from origin, err error) error {
	switch {
	case e.upset():
		e.inconclusive("step-refused", "under this schedule step %d, %s, was refused: %v. If seed 0 with no schedule refuses it too, the step is wrong", from.step, from.text, err)
	case !e.Scenario.Generated:
		return err
	}
	return nil
}

func (e *engine) canWrite(req *apiserver.Request) bool {
	return req.Verb == apiserver.Create || e.server.Get(req.Kind.Resource, req.Namespace, req.Name) != nil
}
