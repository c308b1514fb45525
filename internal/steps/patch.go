package steps

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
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
	return plainRefusal(p.write(from, req), patch, p.cluster.Get(req.Kind.Resource, req.Namespace, req.Name))
}

// quotedObject is how a server's message starts when a patched object does not decode.
var quotedObject = regexp.MustCompile(
	`^ ?"" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*": (?:strict decoding error: |json: )?`)

// plainRefusal puts a patch's mistake first. A server quotes the whole object before it,
// and does not say which operation of a JSON patch failed.
func plainRefusal(err error, patch *scenarios.Patch, stored kinds.Object) error {
	if !apierrors.IsInvalid(err) {
		return err
	}
	if quoted := quotedObject.FindString(err.Error()); quoted != "" {
		return errors.New(strings.TrimPrefix(err.Error(), quoted))
	}
	document, broken := json.Marshal(stored)
	for i := 0; i < len(patch.JSON) && broken == nil && patch.Subresource != "scale"; i++ {
		text, _ := json.Marshal(patch.JSON[i : i+1])
		operation, _ := jsonpatch.DecodePatch(text)
		if document, broken = operation.Apply(document); broken != nil {
			return fmt.Errorf("operation %d, %v %v, does not fit the stored object; check the path",
				i+1, patch.JSON[i]["op"], patch.JSON[i]["path"])
		}
	}
	return err
}

func (p *Player) checkPatch(step scenarios.Step) error {
	_, err := p.requestFor(apiserver.Patch, step.Patch.Object, "")
	return err
}
