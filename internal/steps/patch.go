package steps

import (
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (p *Player) patch(from replay.Step, step scenarios.Step) error {
	patch := step.Patch
	req, err := p.requestFor(apiserver.Patch, patch.Object, patch.Namespace)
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
	return p.write(from, req)
}

func (p *Player) checkPatch(step scenarios.Step) error {
	_, err := p.requestFor(apiserver.Patch, step.Patch.Object, "")
	return err
}
