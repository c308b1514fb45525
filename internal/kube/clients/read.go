package clients

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// maxBody is the real server's limit.
const maxBody = 3 << 20

// readRequest fills in a located request's options and body, and returns the warnings that decoding raised.
func readRequest(r *http.Request, req *apiserver.Request) ([]string, *apierrors.StatusError) {
	switch req.Verb {
	case apiserver.List, apiserver.Watch:
		return nil, nil
	case apiserver.Get:
		var options metav1.GetOptions
		refusal := readQuery(r, &options)
		req.List.ResourceVersion = options.ResourceVersion
		return nil, refusal
	}
	body, refusal := readBody(r)
	if refusal != nil {
		return nil, refusal
	}
	if req.Verb == apiserver.Delete || req.Verb == apiserver.DeleteCollection {
		return nil, readDeleteOptions(r, req, body)
	}
	var options metav1.PatchOptions // has all that the options of a create or update have
	if refusal := readQuery(r, &options); refusal != nil {
		return nil, refusal
	}
	req.DryRun, req.FieldManager, req.FieldValidation = options.DryRun, options.FieldManager, options.FieldValidation
	if req.Verb == apiserver.Patch {
		contentType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
		req.PatchType, req.Patch, req.Force = types.PatchType(contentType), body, options.Force
		return nil, checkPatchType(req)
	}
	return readObject(r, req, body)
}

func readQuery(r *http.Request, options runtime.Object) *apierrors.StatusError {
	if r.URL.RawQuery == "" {
		return nil
	}
	query := r.URL.Query()
	if err := kinds.Scheme().Convert(&query, options, nil); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func readBody(r *http.Request) ([]byte, *apierrors.StatusError) {
	if r.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if len(body) > maxBody {
		return nil, tooLarge()
	}
	return body, nil
}

func tooLarge() *apierrors.StatusError {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBody))
}

func patchTypes(kind *kinds.Kind) []string {
	all := []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyPatchType), string(types.StrategicMergePatchType)}
	if kind.Custom {
		return all[:3]
	}
	return all
}

func checkPatchType(req *apiserver.Request) *apierrors.StatusError {
	switch accepted := patchTypes(req.Kind); {
	case slices.Contains(accepted, string(req.PatchType)):
		return nil
	case req.Kind.Custom:
		return statusOf(negotiation.NewUnsupportedMediaTypeError(accepted))
	}
	return routerError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "415: Unsupported Media Type")
}

// readDeleteOptions takes the options from the body or, only if there is none, from the query.
func readDeleteOptions(r *http.Request, req *apiserver.Request, body []byte) *apierrors.StatusError {
	if len(body) == 0 {
		return readQuery(r, &req.Delete)
	}
	info, err := negotiation.NegotiateInputSerializer(r, false, metainternalscheme.Codecs)
	if err != nil {
		return statusOf(err)
	}
	expected := metav1.SchemeGroupVersion.WithKind("DeleteOptions")
	decoded, _, err := info.Serializer.Decode(body, &expected, &req.Delete)
	if runtime.IsNotRegisteredError(err) { // each group has its own name for DeleteOptions
		own, _ := runtime.SerializerInfoForMediaType(codecs().SupportedMediaTypes(), info.MediaType)
		if named, gvk, _ := own.Serializer.Decode(body, &expected, nil); named != nil && gvk.Kind == expected.Kind {
			decoded, err = named, nil
		}
	}
	if err != nil {
		return statusOf(err)
	}
	options, ok := decoded.(*metav1.DeleteOptions)
	if !ok {
		return statusOf(errors.New("decoded object cannot be converted to DeleteOptions"))
	}
	req.Delete = *options
	req.Delete.TypeMeta = metav1.TypeMeta{}
	return nil
}

func readObject(r *http.Request, req *apiserver.Request, body []byte) ([]string, *apierrors.StatusError) {
	expected := bodyKind(req)
	custom := req.Kind.Custom && expected == req.Kind.GVK
	offered := codecs()
	if custom {
		offered = textCodecs()
	}
	info, err := negotiation.NegotiateInputSerializer(r, false, offered)
	if err != nil {
		return nil, statusOf(err)
	}
	decoder := info.StrictSerializer
	if !slices.Contains([]string{"", metav1.FieldValidationWarn, metav1.FieldValidationStrict}, req.FieldValidation) {
		decoder = info.Serializer
	}
	var into runtime.Object
	if custom {
		into = &unstructured.Unstructured{}
	}
	decoded, actual, err := decoder.Decode(body, &expected, into)
	var warnings []string
	if strict, ok := runtime.AsStrictDecodingError(err); ok && req.FieldValidation != metav1.FieldValidationStrict {
		warnings, err = warningsOf(strict.Errors()), nil
	}
	if err != nil {
		return nil, undecodable(expected, actual, body, err)
	}
	if custom {
		req.Body = decoded.(kinds.Object)
		if actual.GroupVersion() != expected.GroupVersion() {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", actual.GroupVersion(), expected.GroupVersion()))
		}
		return warnings, nil
	}
	return warnings, setBody(req, decoded)
}

// setBody gives the request a typed object that no one else holds, if it is of the kind that the path takes.
func setBody(req *apiserver.Request, obj runtime.Object) *apierrors.StatusError {
	if old, ok := obj.(*policyv1beta1.Eviction); ok {
		obj = &policyv1.Eviction{ObjectMeta: old.ObjectMeta, DeleteOptions: old.DeleteOptions}
	}
	expected := bodyKind(req)
	gvks, _, err := kinds.Scheme().ObjectKinds(obj)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if actual := gvks[0]; actual != expected {
		return undecodable(expected, &actual, nil, fmt.Errorf("converting (%s.%s) to (%s.%s): unknown conversion",
			actual.Version, actual.Kind, packageOf(expected), expected.Kind))
	}
	obj.GetObjectKind().SetGroupVersionKind(expected)
	req.Body = obj.(kinds.Object)
	return nil
}

// packageOf is the Go package that the real server's messages name for a kind.
func packageOf(gvk schema.GroupVersionKind) string {
	if gvk.Group == "" {
		return "core"
	}
	name, _, _ := strings.Cut(gvk.Group, ".")
	return name
}

// warningsOf makes one warning of each problem. YAML reports all its duplicate keys as one error, a line each.
func warningsOf(problems []error) []string {
	var warnings []string
	for _, problem := range problems {
		lines := strings.TrimPrefix(problem.Error(), "yaml: unmarshal errors:\n")
		for line := range strings.Lines(lines) {
			warnings = append(warnings, strings.TrimSpace(line))
		}
	}
	return warnings
}

func undecodable(expected schema.GroupVersionKind, actual *schema.GroupVersionKind, body []byte, err error) *apierrors.StatusError {
	if actual != nil && actual.Kind != "" {
		return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %s: %v", actual.Kind, actual.Version, expected.Kind, err))
	}
	const shown = 30
	start := string(body[:min(len(body), shown)])
	switch {
	case len(body) == 0:
		start = "<empty>"
	case body[0] != '{':
		start = fmt.Sprintf("%x", start)
	}
	if len(body) > shown {
		start += " ..."
	}
	return apierrors.NewBadRequest(fmt.Sprintf("the object provided is unrecognized (must be of type %s): %v (%s)", expected.Kind, err, start))
}

// statusOf turns any error into the Status that the real server would send for it.
func statusOf(err error) *apierrors.StatusError {
	if known, ok := err.(apierrors.APIStatus); ok {
		return &apierrors.StatusError{ErrStatus: known.Status()}
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}}
}
