package clients_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

var update = flag.Bool("update", false, "record testdata/answers.json from the real API server")

const answersFile = "testdata/answers.json"

// exchange is a request and what the client decides of its answer.
type exchange struct {
	Request     string   `json:"request"`
	Code        int      `json:"code"`
	ContentType string   `json:"contentType"`
	Warnings    []string `json:"warnings,omitempty"`
	Body        any      `json:"body"`
}

func TestAnswersAsRecorded(t *testing.T) {
	compareWithRecording(t, sendAll(t, clients.Config(newBackend(t)), 0))
}

func TestRecordingIsTheRealServers(t *testing.T) {
	got := sendAll(t, realcluster.Start(t, nil).Config, 3*time.Second)
	if *update {
		lines := make([]string, len(got))
		for i, e := range got {
			lines[i] = string(must(json.Marshal(e)))
		}
		check(t, os.WriteFile(answersFile, []byte("[\n"+strings.Join(lines, ",\n")+"\n]\n"), 0o644))
	}
	compareWithRecording(t, got)
}

func compareWithRecording(t *testing.T, got []exchange) {
	var want []exchange
	check(t, json.Unmarshal(must(os.ReadFile(answersFile)), &want))
	if len(got) != len(want) {
		t.Fatalf("%d requests, but %d answers are recorded", len(got), len(want))
	}
	for i := range want {
		if diff := cmp.Diff(want[i], got[i]); diff != "" {
			t.Errorf("%.200s (-recorded +got):\n%s", got[i].Request, diff)
		}
	}
}

var shorthand = strings.NewReplacer(
	"$C", "/api/v1/namespaces/t/configmaps", "$P", "/api/v1/namespaces/t/pods", "$W", "/apis/example.com/v1/namespaces/t/widgets",
	"$TABLE", "Accept: application/json;as=Table;g=meta.k8s.io;v=v1", "$MERGE", "Content-Type: application/merge-patch+json",
	"$TEMPLATE", `"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"a","image":"a:1"},{"name":"b","image":"b:1"}]}}`,
)

func sendAll(t *testing.T, config *rest.Config, crdDelay time.Duration) []exchange {
	client := must(rest.HTTPClientFor(config))
	var all []exchange
	for line := range strings.SplitSeq(string(must(os.ReadFile("testdata/requests.txt"))), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		all = append(all, send(t, client, strings.TrimSuffix(config.Host, "/"), line))
		if strings.Contains(line, "customresourcedefinitions") {
			time.Sleep(crdDelay)
		}
	}
	return all
}

func send(t *testing.T, client *http.Client, host, line string) exchange {
	parts := strings.Split(shorthand.Replace(line), " | ")
	method, path, _ := strings.Cut(parts[0], " ")
	header, body := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"test"}}, ""
	for _, part := range parts[1:] {
		if name, value, _ := strings.Cut(part, ": "); name == "Accept" || name == "Content-Type" {
			header.Set(name, value)
		} else {
			body = part
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, method, host+path, strings.NewReader(body)))
	request.Header = header
	response := must(client.Do(request))
	defer response.Body.Close()
	var data []byte
	if strings.Contains(path, "watch") && response.StatusCode == http.StatusOK {
		data, _ = bufio.NewReader(response.Body).ReadBytes('\n')
	} else {
		data = must(io.ReadAll(response.Body))
	}
	for _, v := range varying {
		data = v.pattern.ReplaceAll(data, []byte(v.mask))
	}
	e := exchange{Request: line, Code: response.StatusCode, ContentType: response.Header.Get("Content-Type"), Warnings: response.Header["Warning"]}
	if strings.HasPrefix(e.ContentType, "text/") || yaml.Unmarshal(data, &e.Body) != nil {
		e.Body = strings.ToValidUTF8(string(data), "?")
	}
	dropIncidental(e.Body)
	return e
}

var varying = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`), "TIME"},
	{regexp.MustCompile(`"\d+s"`), `"AGE"`},
	{regexp.MustCompile(`(resourceVersion"?: ?)"\d+"`), `$1"N"`},
	{regexp.MustCompile(`in scheme \\".*?\\"`), "in scheme"},
}

// dropIncidental leaves out prose, storage hashes, and the managed fields that the API server's own tests compare.
func dropIncidental(value any) {
	switch v := value.(type) {
	case map[string]any:
		delete(v, "description")
		delete(v, "storageVersionHash")
		delete(v, "managedFields")
		for _, inner := range v {
			dropIncidental(inner)
		}
	case []any:
		for _, inner := range v {
			dropIncidental(inner)
		}
	}
}
