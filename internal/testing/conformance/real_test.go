package conformance

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

var update = flag.Bool("update", false, "record the real server's answers")

// realAnswers asks a real server if there is one, and otherwise reads the recording.
func realAnswers(t *testing.T, recording string, scripts []script) [][]answer {
	file := "testdata/recorded/" + recording
	if !realcluster.Available() {
		if *update {
			t.Fatal("-update needs a real server: set KUBEBUILDER_ASSETS")
		}
		return readRecording(t, file, scripts)
	}
	answers := askRealServer(t, scripts)
	askRacersAgain(t, scripts, answers)
	if *update {
		writeRecording(t, file, scripts, answers)
	}
	return answers
}

// askRealServer runs the scripts on a new server.
func askRealServer(t *testing.T, scripts []script) [][]answer {
	// The simulator, like envtest, runs no ServiceAccount admission and takes cluster IPs from 10.0.0.0.
	config := realcluster.Start(t, map[string]string{
		"disable-admission-plugins": "ServiceAccount", "service-cluster-ip-range": "10.0.0.0/16",
		"enable-admission-plugins": "OwnerReferencesPermissionEnforcement", "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
		// With an older etcd the watch cache cannot start a watch at "now", so such cases watch Secrets, which go without it.
		"watch-cache-sizes": "secrets#0",
	}).Config
	config.UserAgent = clients.UserAgent
	send := awaitingCache(overHTTP(config, false))
	for _, manifest := range slices.Concat(definitions(), serveWebhooks(t)) {
		install := request{verb: "create", kind: kindNamed(manifest["kind"].(string)), body: must(json.Marshal(manifest))}
		if got, _ := send(t.Context(), install); got.code >= 300 {
			t.Fatalf("installing a %s: %s", manifest["kind"], got.body)
		}
	}
	time.Sleep(6 * time.Second) // For five seconds after a definition is made, the server delays each create.
	// A custom resource's watch cache starts at its first request, and a watch from before that has expired.
	for _, definition := range definitions() {
		plural, _, _ := unstructured.NestedString(definition, "spec", "names", "plural")
		if got, _ := send(t.Context(), request{verb: "list", kind: kindNamed(plural + ".v1.example.com")}); got.code >= 300 {
			t.Fatalf("listing %s: %s", plural, got.body)
		}
	}
	time.Sleep(2 * time.Second)

	answers := make([][]answer, len(scripts))
	alone := func(s script) bool { return strings.HasSuffix(s.name, "(alone)") }
	var running sync.WaitGroup
	slots := make(chan struct{}, 12)
	for i, s := range scripts {
		if !alone(s) {
			slots <- struct{}{}
			running.Go(func() { answers[i] = run(t, s, send); <-slots })
		}
	}
	running.Wait()
	for i, s := range scripts {
		if alone(s) {
			answers[i] = run(t, s, send)
		}
	}
	return answers
}

// A recording has a line with each script's name, then a line for each answer.
// Each body is a merge patch against the script's body before it.
func writeRecording(t *testing.T, file string, scripts []script, answers [][]answer) {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	for i, s := range scripts {
		must(0, out.Encode(answer{Step: "== " + s.name}))
		previous := []byte("{}")
		for _, a := range answers[i] {
			if body := a.Body; body != nil {
				a.Body, previous = must(jsonpatch.CreateMergePatch(previous, body)), body
			}
			must(0, out.Encode(a))
		}
	}
	data := []byte(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(text.String()))
	if strings.HasSuffix(file, ".gz") {
		var packed bytes.Buffer
		zip := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
		must(zip.Write(data))
		must(0, zip.Close())
		data = packed.Bytes()
	}
	if err := os.WriteFile(file, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func readRecording(t *testing.T, file string, scripts []script) [][]answer {
	var text io.Reader = bytes.NewReader(must(os.ReadFile(file)))
	if strings.HasSuffix(file, ".gz") {
		text = must(gzip.NewReader(text))
	}
	recorded := map[string][]answer{}
	var name string
	var previous []byte
	for in := json.NewDecoder(text); in.More(); {
		var a answer
		must(0, in.Decode(&a))
		if next, starts := strings.CutPrefix(a.Step, "== "); starts {
			name, previous = next, []byte("{}")
			continue
		}
		if a.Body != nil {
			a.Body = rewrite(merged(previous, a.Body), func(object) {})
			previous = a.Body
		}
		recorded[name] = append(recorded[name], a)
	}
	answers := make([][]answer, len(scripts))
	for i, s := range scripts {
		answers[i] = recorded[s.name]
		if !slices.EqualFunc(s.steps, answers[i], func(step string, a answer) bool { return step == a.Step }) {
			t.Fatalf("%q is not in %s as it is now: run this test with KUBEBUILDER_ASSETS set and -update", s.name, file)
		}
	}
	return answers
}
