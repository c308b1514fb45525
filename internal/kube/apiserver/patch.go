package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4" // The version that kube-apiserver uses: v5 judges some patches differently.
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const (
	maxPatchOperations = 10000
	maxRequestBytes    = 3 << 20
)

func init() {
	// Without a limit, a short patch of copy operations can double an object again and again.
	jsonpatch.AccumulatedCopySizeLimit = maxRequestBytes
}

func (c *call) checkPatchType() error {
	accepted := []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyPatchType)}
	if !c.kind.Custom {
		accepted = slices.Insert(accepted, 2, string(types.StrategicMergePatchType))
	}
	if !slices.Contains(accepted, string(c.req.PatchType)) {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusUnsupportedMediaType, Reason: metav1.StatusReasonUnsupportedMediaType,
			Message: "the body of the request was in an unknown format - accepted media types include: " + strings.Join(accepted, ", "),
		}}
	}
	if len(c.req.Patch) > maxRequestBytes {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxRequestBytes))
	}
	return nil
}

// patched returns a new object: old with the request's JSON, merge or strategic patch, and defaults.
func (c *call) patched(old kinds.Object) (obj kinds.Object, err error) {
	if c.req.PatchType == types.JSONPatchType {
		obj, err = c.jsonPatched(old)
	} else {
		obj, err = c.merged(old)
	}
	if err != nil {
		return nil, err
	}
	if c.req.Subresource != "scale" {
		c.setDefaults(obj)
	}
	return obj, nil
}

type jsonPatchOp struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from"`
	Value json.RawMessage `json:"value"`
}

func (c *call) jsonPatched(old kinds.Object) (kinds.Object, error) {
	var shape []jsonPatchOp
	problems, err := kjson.UnmarshalStrict(c.req.Patch, &shape)
	if err != nil {
		return nil, badRequest("error decoding patch: %v", err)
	}
	for i, problem := range problems {
		problems[i] = fmt.Errorf("json patch %w", problem)
	}
	if len(shape) > maxPatchOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("The allowed maximum operations in a JSON patch is %d, got %d", maxPatchOperations, len(shape)))
	}
	operations, err := jsonpatch.DecodePatch(c.req.Patch)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	document, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	if document, err = operations.Apply(document); err != nil {
		return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
	}
	obj, unknown, err := decodeLike(old, document)
	return c.checkPatched(obj, old, string(document), append(problems, unknown...), err)
}

// merged applies a merge or strategic patch. Only the parts of the object that the patch names are encoded.
func (c *call) merged(old kinds.Object) (kinds.Object, error) {
	var patch map[string]any
	problems, err := kjson.UnmarshalStrict(c.req.Patch, &patch)
	switch {
	case err != nil && c.req.PatchType == types.MergePatchType:
		return nil, badRequest("error decoding patch: %v", err)
	case err != nil:
		return nil, badRequest("%v", err)
	}
	var merge merger = c.mergeJSON
	if c.req.PatchType == types.StrategicMergePatchType {
		merge = c.mergeStrategically
	}
	named := partsNamedBy(patch, old)
	obj, shown, unknown, err := merge(named.extract(old), patch)
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused || shown == "" && err != nil {
		return nil, err
	}
	if err == nil {
		obj = named.graft(obj, old)
	}
	return c.checkPatched(obj, old, shown, append(problems, unknown...), err)
}

// merger returns a patched object, the text that a decoding error is to show, and the unknown fields.
type merger func(old kinds.Object, patch map[string]any) (obj kinds.Object, shown string, unknown []error, err error)

func (c *call) mergeJSON(old kinds.Object, _ map[string]any) (obj kinds.Object, shown string, unknown []error, err error) {
	document, err := json.Marshal(old)
	if err != nil {
		return nil, "", nil, err
	}
	if document, err = jsonpatch.MergePatch(document, c.req.Patch); err != nil {
		return nil, "", nil, badRequest("%v", err)
	}
	obj, unknown, err = decodeLike(old, document)
	return obj, string(document), unknown, err
}

func (c *call) mergeStrategically(old kinds.Object, patch map[string]any) (obj kinds.Object, shown string, unknown []error, err error) {
	merge := func(patch map[string]any) (map[string]any, error) {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(old)
		if err != nil {
			return nil, err
		}
		return strategicpatch.StrategicMergeMapPatch(content, patch, old)
	}
	content, err := merge(patch)
	if err != nil {
		var sent map[string]any // Merging has changed the patch.
		if kjson.UnmarshalCaseSensitivePreserveInts(c.req.Patch, &sent) == nil {
			err = cmp.Or(crd.FirstFault(sent, isScalar, func(part map[string]any) error { _, err := merge(part); return err }), err)
		}
		return nil, "", nil, strategicRefusal(err)
	}
	obj = newLike(old)
	err = fromUnstructured(content, obj)
	if strict, ok := runtime.AsStrictDecodingError(err); ok {
		unknown, err = strict.Errors(), nil
	}
	if err != nil || c.req.FieldValidation == metav1.FieldValidationStrict {
		shown = fmt.Sprintf("%+v", patch)
	}
	return obj, shown, unknown, err
}

// isScalar covers merge keys, without which a patch would have faults that it was not sent with.
func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

func strategicRefusal(err error) error {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(mergepatch.ErrBadJSONDoc), is(mergepatch.ErrBadPatchFormatForPrimitiveList), is(mergepatch.ErrBadPatchFormatForRetainKeys),
		is(mergepatch.ErrBadPatchFormatForSetElementOrderList), is(mergepatch.ErrUnsupportedStrategicMergePatchFormat):
		return badRequest("%v", err)
	case is(mergepatch.ErrNoListOfLists), is(mergepatch.ErrPatchContentNotMatchRetainKeys):
		return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
	}
	return err
}

// checkPatched prunes a patched object, and refuses one that did not decode or, if so asked, has unknown fields.
func (c *call) checkPatched(obj, old kinds.Object, shown string, problems []error, err error) (kinds.Object, error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok && err == nil {
		var unknown []error
		unknown, err = c.prune(custom)
		problems = append(problems, unknown...)
	} else if err == nil {
		got, wanted := obj.GetObjectKind().GroupVersionKind(), old.GetObjectKind().GroupVersionKind()
		retyped := got.Kind != "" && got.Kind != wanted.Kind || got.Version != "" && got.GroupVersion() != wanted.GroupVersion()
		if retyped && c.req.PatchType != types.StrategicMergePatchType {
			err = fmt.Errorf("unable to decode %s into %s", got, wanted)
		}
		obj.GetObjectKind().SetGroupVersionKind(wanted)
	}
	if err == nil && c.judgeFields(problems) {
		err = runtime.NewStrictDecodingError(problems)
	}
	if err != nil {
		if c.kind.Resource == "secrets" {
			shown = "(the patched Secret)" // A real server prints it, but here the message reaches logs and reports.
		}
		return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), shown, err.Error())})
	}
	return obj, nil
}

func newLike(obj kinds.Object) kinds.Object {
	return reflect.New(reflect.TypeOf(obj).Elem()).Interface().(kinds.Object)
}

// decodeLike decodes JSON into a new object of the model's Go type, and lists unknown and duplicate fields.
func decodeLike(model kinds.Object, document []byte) (obj kinds.Object, problems []error, err error) {
	obj = newLike(model)
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		problems, err = kjson.UnmarshalStrict(document, &custom.Object)
	} else {
		problems, err = kjson.UnmarshalStrict(document, obj)
	}
	return obj, problems, err
}
