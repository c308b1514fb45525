package conformance

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// webhooks returns the configurations in testdata/webhooks.yaml, for handlers at an address.
func webhooks(address string, authority []byte) []object {
	configurations := readYAML[[]object]("testdata/webhooks.yaml")
	for _, configuration := range configurations {
		walk(nil, configuration, func(path []string, node any) {
			if client, ok := node.(object); ok && len(path) > 0 && path[len(path)-1] == "clientConfig" {
				client["url"], client["caBundle"] = address+client["url"].(string), authority
			}
		})
	}
	return configurations
}

// serveWebhooks runs the handlers on the loopback interface, for a real server, and returns their configurations.
func serveWebhooks(t *testing.T) []object {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer, err := (handlers{}).Post(r.URL.Path, must(io.ReadAll(r.Body))); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			w.Header().Set("Content-Type", "application/json")
			must(w.Write(answer))
		}
	}))
	t.Cleanup(server.Close)
	return webhooks(server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// handlers are the webhooks, which do what the object under review asks for in its annotations.
type handlers struct{}

func (h handlers) Find(address apiserver.WebhookAddress) []apiserver.Handler {
	if !slices.Contains([]string{"/patch", "/again", "/note", "/who", "/refuse", "/fail", "/rename"}, address.Path) {
		return nil
	}
	return []apiserver.Handler{{Post: func(review []byte, _ time.Duration) ([]byte, error) { return h.Post(address.Path, review) }}}
}

// convert renames a Mutant's spec.size of v1 to spec.amount in v2, and then applies the merge patch in its annotation.
func convert(body []byte) ([]byte, error) {
	var review apiextensionsv1.ConversionReview
	must(0, json.Unmarshal(body, &review))
	answer := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var obj unstructured.Unstructured
		must(0, json.Unmarshal(raw.Raw, &obj))
		from, to := "size", "amount"
		if obj.SetAPIVersion(review.Request.DesiredAPIVersion); obj.GroupVersionKind().Version == "v1" {
			from, to = to, from
		}
		if spec, ok := obj.Object["spec"].(object); ok && spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		if why := obj.GetAnnotations()["fail"]; why != "" {
			answer.Result = metav1.Status{Status: metav1.StatusFailure, Message: why}
		}
		converted := merged(must(obj.MarshalJSON()), []byte(obj.GetAnnotations()["patch"]))
		answer.ConvertedObjects = append(answer.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	return json.Marshal(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: answer})
}

func (handlers) Post(path string, body []byte) ([]byte, error) {
	if path == "/rename" {
		return convert(body)
	}
	var review admissionv1.AdmissionReview
	must(0, json.Unmarshal(body, &review))
	asked := review.Request
	var obj, old metav1.PartialObjectMetadata
	_ = json.Unmarshal(asked.Object.Raw, &obj) // One or the other is absent, unless this is an update.
	_ = json.Unmarshal(asked.OldObject.Raw, &old)
	var options metav1.TypeMeta
	must(0, json.Unmarshal(asked.Options.Raw, &options))
	shown := fmt.Sprintf("%s %s %s/%s named %q in %q with %s, dry run %v; object %s %q with a UID %v, generation %d; old object %q",
		asked.Operation, asked.Kind, asked.Resource.Resource, asked.SubResource, asked.Name, asked.Namespace, options.Kind, *asked.DryRun,
		obj.APIVersion, obj.Name, obj.UID != "", obj.Generation, old.Name)
	annotate := func(name, value string) []byte {
		return must(json.Marshal([]object{{"op": "add", "path": "/metadata/annotations/" + name, "value": value}}))
	}

	answer := &admissionv1.AdmissionResponse{UID: asked.UID, Allowed: true}
	switch path {
	case "/fail":
		return nil, errors.New("out of order")
	case "/patch":
		answer.Patch = []byte(obj.Annotations["patch"])
	case "/again":
		answer.Patch = annotate("calls", obj.Annotations["calls"]+"x")
	case "/note":
		answer.Patch = annotate("shown", shown)
	case "/who":
		answer.Patch = annotate("who", fmt.Sprint(asked.UserInfo.Username, asked.UserInfo.Groups))
	case "/refuse":
		// A cause's field is the only text of a refusal that is compared.
		answer.Allowed, answer.Result = false, &metav1.Status{Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: shown}}}}
		if status := obj.Annotations["status"]; status != "" {
			must(0, json.Unmarshal([]byte(status), answer.Result))
		}
	}
	if len(answer.Patch) > 0 {
		answer.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	return json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: answer})
}
