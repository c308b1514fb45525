package conformance

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhooks returns the configurations in testdata/webhooks.yaml, for handlers at an address.
func webhooks(address string, authority []byte) []object {
	configurations := readYAML[[]object]("testdata/webhooks.yaml")
	for _, configuration := range configurations {
		for _, hook := range configuration["webhooks"].([]any) {
			client := hook.(object)["clientConfig"].(object)
			client["url"], client["caBundle"] = address+client["url"].(string), authority
		}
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

func (handlers) Serves(path string) bool {
	return path == "/patch" || path == "/again" || path == "/note" || path == "/refuse" || path == "/fail"
}

func (handlers) Post(path string, body []byte) ([]byte, error) {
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
