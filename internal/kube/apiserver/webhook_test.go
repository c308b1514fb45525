package apiserver

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type handlers map[string]func(review []byte) ([]byte, error)

func (h handlers) Find(address WebhookAddress) []Handler {
	if h[address.Path] == nil {
		return nil
	}
	return []Handler{{Post: func(review []byte, _ time.Duration) ([]byte, error) { return h[address.Path](review) }}}
}

func admitting(decide func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) func([]byte) ([]byte, error) {
	return func(body []byte) ([]byte, error) {
		var review admissionv1.AdmissionReview
		if err := json.Unmarshal(body, &review); err != nil {
			return nil, err
		}
		review.Response = new(decide(review.Request))
		return json.Marshal(review)
	}
}

func patching(patch string) func([]byte) ([]byte, error) {
	return admitting(func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch)}
	})
}

func TestConventionalWebhooks(t *testing.T) {
	c := newClusterWith(t, Options{GuessWebhooks: true, Webhooks: handlers{
		"/mutate-example-com-v1-widget": patching(`[{"op":"add","path":"/spec/ratio","value":5},{"op":"add","path":"/spec/extra","value":1}]`),
		"/validate-example-com-v1-widget": admitting(func(req *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			return admissionv1.AdmissionResponse{
				Allowed: req.Operation != admissionv1.Delete, Warnings: []string{string(req.Operation) + " " + req.Kind.Version},
				Result: &metav1.Status{Code: 403, Message: "keep it"},
			}
		}),
	}}, widgets, widget("name: loaded", ""))
	c.send(Get, "widgets/loaded").has(".spec.ratio", "")
	c.create("widgets", widget("name: a", "")).has(".spec", `{"ratio":5,"size":1}`).warned("CREATE v1")
	c.merge("widgets/loaded/status", "{status: {size: 1}}").has(".spec.ratio", "").warned()
	c.merge(oldWidgets+"/loaded", "{}").has(".spec.ratio", "5", ".apiVersion", "example.com/v1beta1")
	c.send(Delete, "widgets/a").refused(403, `admission webhook "vwidget-v1.kb.io" denied the request: keep it`)
}

func TestConfiguredWebhooks(t *testing.T) {
	configuration := func(path, more string) string {
		return `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: c}, webhooks: [{name: w.example.com,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: system, name: hooks, path: ` + path + `}},
  rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}], ` + more + `}]}`
	}
	options := Options{Webhooks: handlers{
		"/mutate--v1-configmap": patching(`[{"op":"add","path":"/data","value":{"by":"hook"}}]`),
	}}
	c := newClusterWith(t, options, configuration("/mutate--v1-configmap", "objectSelector: {matchLabels: {hook: me}}"))
	c.create("cm", configMap("name: a, labels: {hook: me}", "")).has(".data.by", "hook")
	c.create("cm", configMap("name: b", "")).has(".data.by", "")
	c.merge("cm/a", "{data: null}").has(".data.by", "")

	down := Options{Webhooks: handlers{"/down": func([]byte) ([]byte, error) { return nil, errors.New("connection refused") }}}
	create := func(path, more string) answer {
		return newClusterWith(t, down, configuration(path, more)).create("cm", configMap("name: a", ""))
	}
	create("/down", "").refused(500, `failed calling webhook "w.example.com"`)
	create("/down", "failurePolicy: Ignore").ok()
	create("/down", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}").ok()
	create("/elsewhere", "").notModelled("no hosted manager serves /elsewhere")
}

func TestAWriteThatIsOvertakenDuringAWebhookStartsAgain(t *testing.T) {
	var c *cluster
	var rival string
	c = newClusterWith(t, Options{GuessWebhooks: true, Webhooks: handlers{"/validate--v1-configmap": admitting(func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		if patch := rival; patch != "" {
			rival = ""
			c.merge("cm/a", patch).ok()
		}
		return admissionv1.AdmissionResponse{Allowed: true}
	})}}, configMap("name: a", ""))
	rival = "{data: {theirs: x}}"
	version := c.merge("cm/a", "{data: {ours: x}}").has(".data", `{"ours":"x","theirs":"x"}`).changes(1).field(".metadata.resourceVersion")
	rival = "{data: {theirs: z}}"
	c.update("cm/a", configMap("name: a, resourceVersion: '"+version+"'", "")).refused(409, "has been modified")
	rival = "{data: {theirs: w}}"
	c.update("cm/a", configMap("name: a", "only: ours")).has(".data", `{"only":"ours"}`)
	rival = "{metadata: {finalizers: [a.io/b]}}"
	c.send(Delete, "cm/a").has(".metadata.finalizers[*]", "a.io/b")
}

func TestConversionWebhook(t *testing.T) {
	var c *cluster
	// In v1beta1 the ratio is ten times as large.
	convert := func(body []byte) ([]byte, error) {
		c.create("cm", configMap("generateName: meanwhile-", "")).ok()
		var review apiextensionsv1.ConversionReview
		if err := json.Unmarshal(body, &review); err != nil {
			return nil, err
		}
		obj := parse(t, string(review.Request.Objects[0].Raw))
		spec := obj["spec"].(map[string]any)
		if obj["apiVersion"] = review.Request.DesiredAPIVersion; obj["apiVersion"] == "example.com/v1" {
			spec["ratio"] = spec["ratio"].(int64) / 10
		} else {
			spec["ratio"] = spec["ratio"].(int64) * 10
		}
		review.Request.Objects[0].Raw = []byte(encode(obj))
		review.Response = &apiextensionsv1.ConversionResponse{ConvertedObjects: review.Request.Objects, Result: metav1.Status{Status: metav1.StatusSuccess}}
		return json.Marshal(review)
	}
	named := strings.Replace(widgets, "scope:", `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
  clientConfig: {service: {namespace: system, name: hooks, path: /own}}}}, scope:`, 1)
	for definition, path := range map[string]string{widgets: "/convert", named: "/own"} {
		c = newClusterWith(t, Options{Webhooks: handlers{path: convert}}, definition, widget("name: a", "ratio: 2"))
		c.send(Get, oldWidgets+"/a").has(".spec.ratio", "20")
		// Each write must be the latest when it is answered, or its change would be reported out of order.
		written := c.merge(oldWidgets+"/a", "{spec: {ratio: 30}}")
		written.has(".spec.ratio", "30", ".metadata.resourceVersion", formatVersion(c.version))
		c.send(Get, "widgets/a").has(".spec.ratio", "3")
		held := c.send(Delete, oldWidgets+"/a", with("propagationPolicy: Orphan"))
		held.has(".spec.ratio", "30", ".metadata.finalizers[*]", "orphan", ".metadata.deletionGracePeriodSeconds", "0", ".metadata.resourceVersion", formatVersion(c.version))
	}
	unserved := newCluster(t, named, widget("name: a", ""))
	unserved.send(Get, oldWidgets+"/a").notModelled("conversion webhook")
	unserved.send(Watch, oldWidgets).notModelled("conversion webhook")
}
