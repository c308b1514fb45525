// Package injector stands in for someone else's mutating webhook, such as a service mesh's or a managed
// cluster's. A MutatingWebhookConfiguration reaches it by URL.
package injector

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Host is the name in its URLs, which no real server can have.
const Host = "injector.invalid"

// Addition is one thing that the webhook can add.
type Addition struct {
	Name, Text string
	// patch returns JSON patch operations for an object, whose pod spec is at a pointer if it has one.
	patch func(object, podSpec map[string]any, at string) []operation
	// toPods is set if it needs a pod or a pod template.
	toPods bool
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var additions = []Addition{
	{"requests", "a CPU request", addRequests, true},
	{"sidecar", "a container", addSidecar, true},
	{"label", "a label", addLabel, false},
}

// URL is where a configuration finds the addition.
func (a Addition) URL() string { return "https://" + Host + "/" + a.Name }

// For returns what can be added to such an object.
func For(object map[string]any) []Addition {
	spec, _ := podSpecOf(object)
	return slices.DeleteFunc(slices.Clone(additions), func(a Addition) bool { return a.toPods && spec == nil })
}

// Review answers an AdmissionReview that was posted to a path.
func Review(path string, body []byte) ([]byte, error) {
	i := slices.IndexFunc(additions, func(a Addition) bool { return "/"+a.Name == path })
	if i < 0 {
		return nil, fmt.Errorf("%s serves /requests, /sidecar and /label, and not %q", Host, path)
	}
	var review admissionv1.AdmissionReview
	var object map[string]any
	if err := json.Unmarshal(body, &review); err != nil || review.Request == nil {
		return nil, errors.Join(errors.New("it takes an AdmissionReview"), err)
	}
	_ = json.Unmarshal(review.Request.Object.Raw, &object) // A delete has none, and so gets nothing added.
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if spec, at := podSpecOf(object); object != nil && (spec != nil || !additions[i].toPods) {
		if operations := additions[i].patch(object, spec, at); len(operations) > 0 {
			patch, err := json.Marshal(operations)
			if err != nil {
				return nil, err
			}
			response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
		}
	}
	review.Request, review.Response = nil, response
	return json.Marshal(review)
}

func podSpecOf(object map[string]any) (spec map[string]any, pointer string) {
	for _, at := range [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		value, _, _ := unstructured.NestedFieldNoCopy(object, at...)
		if spec, _ := value.(map[string]any); spec["containers"] != nil {
			return spec, "/" + strings.Join(at, "/")
		}
	}
	return nil, ""
}

func containersOf(spec map[string]any) []map[string]any {
	items, _ := spec["containers"].([]any)
	containers := make([]map[string]any, len(items))
	for i, item := range items {
		containers[i], _ = item.(map[string]any)
	}
	return containers
}

func addRequests(_, spec map[string]any, at string) (operations []operation) {
	for i, container := range containersOf(spec) {
		if resources, _ := container["resources"].(map[string]any); len(resources) == 0 {
			requests := map[string]any{"requests": map[string]any{"cpu": "10m"}}
			operations = append(operations, operation{"add", fmt.Sprintf("%s/containers/%d/resources", at, i), requests})
		}
	}
	return operations
}

func addSidecar(_, spec map[string]any, at string) []operation {
	const name = "injected"
	if slices.ContainsFunc(containersOf(spec), func(container map[string]any) bool { return container["name"] == name }) {
		return nil
	}
	return []operation{{"add", at + "/containers/-", map[string]any{"name": name, "image": "sidecar:1"}}}
}

func addLabel(object, _ map[string]any, _ string) []operation {
	labels := map[string]string{"example.com/injected": "true"}
	maps.Copy(labels, (&unstructured.Unstructured{Object: object}).GetLabels())
	return []operation{{"add", "/metadata/labels", labels}}
}
