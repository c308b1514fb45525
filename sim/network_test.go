package sim_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// database has a running pod, one that never starts, and Services of each kind. Its list of objects is left open.
const database = `
controllers: [c]
pods: [{selector: app=late, startAfter: 24h}]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0, labels: {app: db}}
    spec:
      nodeName: a
      hostname: db-0
      subdomain: peers
      containers: [{name: db, image: db, ports: [{name: admin, containerPort: 8080}]}]
      volumes: [{name: tls, secret: {secretName: tls, optional: true}}]
    status: {phase: Running, podIP: 10.1.0.1}
  - {apiVersion: v1, kind: Pod, metadata: {name: late, labels: {app: late}}, spec: {containers: [{name: c, image: db}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: 10.0.0.50, selector: {app: db}, ports: [{port: 80, targetPort: admin}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, selector: {app: db}}}
  - {apiVersion: v1, kind: Service, metadata: {name: late}, spec: {selector: {app: late}, ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: api.cloud.invalid}}
  - {apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Endpoints, metadata: {name: manual}, subsets: [{addresses: [{ip: 10.1.0.1}], ports: [{port: 8080}]}]}
`

const databaseAnswers = `
answers:
  - {selector: app=db, port: 8080, http: GET /health, body: fine}
  - {selector: app=db, port: 8080, http: "/v1/*", status: 202, body: '{"a": 1}'}
  - {host: "*.cloud.invalid", http: "*", body: outside}
`

// script is a controller "c" that runs once the cluster is up.
func script(run func(context.Context, sim.Env)) sim.Option {
	return sim.Process("c", func(ctx context.Context, env sim.Env) error {
		if sleep(ctx, 5*time.Second) {
			run(ctx, env)
		}
		return nil
	})
}

// send returns a reply in a few words.
func send(client *http.Client, method, url, body string) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	response, err := client.Do(request)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused"
	case isDNS && dns.IsNotFound:
		return "no such host"
	case err != nil:
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(text)))
}

func fetch(url string) string { return send(http.DefaultClient, http.MethodGet, url, "") }

// transports returns the clients whose dials this runtime can answer.
func transports() map[string]func() *http.Client {
	all := map[string]func() *http.Client{
		"default": func() *http.Client { return http.DefaultClient },
		"cloned":  func() *http.Client { return &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()} },
	}
	if exact.Active() {
		all["own"] = func() *http.Client { return &http.Client{Transport: &http.Transport{}} }
	}
	return all
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// networkCalls describes the calls that went further than the API server.
func networkCalls(result *sim.Result) (lines []string) {
	for _, event := range eventsOf(result, replay.Called) {
		if event.Call.Service != "" || slices.Contains([]string{"exec", "log", "proxy"}, event.Call.Subresource) {
			action, outcome := event.Describe()
			lines = append(lines, action+": "+outcome)
		}
	}
	return lines
}

func TestAddressesLeadWhereTheyDoInACluster(t *testing.T) {
	cases := [][2]string{
		{"http://10.1.0.1:8080/health", "200 fine"},
		{"https://10.1.0.1:8080/v1/a/b?c=d", `202 {"a": 1}`},
		{"http://10.0.0.50/health", "200 fine"},
		{"https://10.0.0.50:80/health", "200 fine"},
		{"http://db/health", "200 fine"},
		{"http://db.default/health", "200 fine"},
		{"https://db.default.svc:80/health", "200 fine"},
		{"http://db.default.svc.cluster.local./health", "200 fine"},
		{"http://peers:8080/health", "200 fine"},
		{"http://db-0.peers:8080/health", "200 fine"},
		{"http://db-0.peers.default.svc.cluster.local:8080/health", "200 fine"},
		{"http://10-1-0-1.default.pod.cluster.local:8080/health", "200 fine"},
		{"http://manual/health", "200 fine"},
		{"https://api.cloud.invalid/", "200 outside"},
		{"http://alias/", "200 outside"},
		{"http://db:8080/health", "refused"},
		{"http://late/health", "refused"},
		{"http://db-1.peers:8080/health", "no such host"},
		{"http://db.other.svc/health", "no such host"},
	}
	for name, client := range transports() {
		result := passes(t, database+databaseAnswers, script(func(context.Context, sim.Env) {
			for _, c := range cases {
				if got := send(client(), http.MethodGet, c[0], ""); got != c[1] {
					t.Errorf("%s, with the %s transport: got %q, want %q", c[0], name, got, c[1])
				}
			}
		}))
		if calls := networkCalls(result); len(calls) != len(cases) || len(result.Warnings) > 0 {
			t.Errorf("the log has %q, and the warnings are %+v", calls, result.Warnings)
		}
	}
}

// counters has each pod count the requests that it has served, and echo lines on port 6379.
var counters = sim.Network(func(servers sim.Servers) {
	servers.Pods("app=db", func(*corev1.Pod) sim.Server {
		served := 0
		count := func(w http.ResponseWriter, _ *http.Request) {
			served++
			fmt.Fprint(w, served)
		}
		return sim.Server{
			HTTP: map[int]http.Handler{8080: http.HandlerFunc(count)},
			TCP:  map[int]func(net.Conn){6379: func(conn net.Conn) { _, _ = io.Copy(conn, conn) }},
		}
	})
})

func TestFaultsStrikeRequests(t *testing.T) {
	var got []string
	result := passes(t, database+`
steps:
  - fail: {call: {service: http, verb: post, nth: 1}, code: 503}
  - loseReply: {call: {service: http, resource: service, name: db, subresource: /count, nth: 2}}
  - delay: {call: {service: http, nth: 4}, for: 1m}
  - loseReply: {call: {service: http, nth: 6}, connection: reset}
`, counters, script(func(context.Context, sim.Env) {
		for range 7 {
			reply := send(&http.Client{Timeout: 10 * time.Second}, http.MethodPost, "http://db/count", "")
			got = append(got, strings.TrimPrefix(reply, `Post "http://db/count": `))
		}
	}))
	wantLines(t, got, "503 injected fault", "504 injected fault", "200 2",
		"context deadline exceeded", "200 3", "EOF", "200 5")
	wantLines(t, networkCalls(result)[:3], "http post service/db /count: 503 ServiceUnavailable (injected)",
		"http post service/db /count: 504 injected: the call took effect, and its reply was lost", "http post service/db /count: ok")
}

func TestRequestsThatLookAlikeAreServedInOneOrder(t *testing.T) {
	for range 20 {
		got := make([]string, 8)
		result := passes(t, database, counters, script(func(context.Context, sim.Env) {
			var all sync.WaitGroup
			post := func(i int) { got[i] = send(http.DefaultClient, http.MethodPost, "http://db/count", fmt.Sprint(i)) }
			for _, i := range []int{5, 2, 7, 0, 3, 6, 1, 4} {
				all.Go(func() { post(i) })
			}
			all.Wait()
		}))
		if want := []string{"200 1", "200 2", "200 3", "200 4", "200 5", "200 6", "200 7", "200 8"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want the order of their bodies:\n%s", got, result)
		}
	}
}

func TestTheValueOfADeletedSecretStaysOutOfTheLog(t *testing.T) {
	result := passes(t, database+`  - {apiVersion: v1, kind: Secret, metadata: {name: account}, stringData: {id: swordfish}}`+
		databaseAnswers+"steps: [{delete: secret/account}]", script(func(context.Context, sim.Env) { fetch("http://db/v1/swordfish") }))
	wantLines(t, networkCalls(result), "http get service/db /v1/<secret>: ok")
}

func TestAPodAnswersAndRemembersOnlyWhileItRuns(t *testing.T) {
	var got []string
	result := passes(t, database+`
steps:
  - wait: 10s
  - patch: {object: pod/db-0, json: [{op: replace, path: /spec/containers/0/image, value: db2}]}
  - wait: 10s
  - delete: pod/db-0
`, counters, script(func(ctx context.Context, _ sim.Env) {
		for range 3 {
			got = append(got, fetch("http://10.1.0.1:8080"), fetch("http://10.1.0.1:8080"))
			sleep(ctx, 10*time.Second)
		}
	}))
	wantLines(t, got, "200 1", "200 2", "200 1", "200 2", "refused", "refused")
	if len(result.Warnings) > 0 {
		t.Errorf("a pod that has gone is no cause for %+v", result.Warnings)
	}
}

// dial is net.Dial, or on stock Go the nearest that a run can answer.
func dial(ctx context.Context, address string) (net.Conn, error) {
	if exact.Active() {
		return net.Dial("tcp", address)
	}
	return http.DefaultTransport.(*http.Transport).DialContext(ctx, "tcp", address)
}

func TestARawConnectionLastsAsLongAsItsPod(t *testing.T) {
	var got []string
	result := passes(t, database+`
steps:
  - fail: {call: {service: tcp}, code: 500}
  - wait: 1m
  - delete: pod/db-0
`, counters, script(func(ctx context.Context, _ sim.Env) {
		_, err := dial(ctx, "db-0.peers:6379")
		got = append(got, fmt.Sprint(errors.Is(err, syscall.ECONNREFUSED)))
		conn, err := dial(ctx, "db-0.peers:6379")
		if err != nil {
			t.Error(err)
			return
		}
		began := time.Now()
		fmt.Fprint(conn, "PING\nQUIT\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			got = append(got, lines.Text())
		}
		got = append(got, conn.RemoteAddr().String(), time.Since(began).Round(time.Second).String())
	}))
	wantLines(t, got, "true", "PING", "QUIT", "10.1.0.1:6379", "58s")
	wantLines(t, networkCalls(result), "tcp dial pod/db-0 6379: 500 InternalError (injected)", "tcp dial pod/db-0 6379: ok")
}

func TestAConnectionLeftOpenIsNoLeak(t *testing.T) {
	passes(t, database+"steps: [{wait: 10s}, {crash: {controller: c}}]", counters, sim.Process("c", func(ctx context.Context, _ sim.Env) error {
		sleep(ctx, 5*time.Second)
		_, raw := dial(ctx, "10.1.0.1:6379")
		_, web := dial(ctx, "10.1.0.1:8080")
		<-ctx.Done()
		return errors.Join(raw, web)
	}))
}

func TestAPodShowsTheCertificateThatItMounts(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("db.default.svc", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := base64.StdEncoding.EncodeToString
	secret := fmt.Sprintf("  - {apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {tls.crt: %s, tls.key: %s}}", encode(certificate), encode(key))
	scenario := inFormat(t, 2, database+secret+databaseAnswers)
	scenario.Start = time.Now()
	var got []string
	sim.Run(t, scenario, script(func(context.Context, sim.Env) {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificate)
		for _, host := range []string{"db.default.svc", "db"} {
			reply := send(&http.Client{Transport: transport}, http.MethodGet, "https://"+host+":80/health", "")
			got = append(got, reply[strings.LastIndex(reply, ":")+1:])
		}
	}))
	wantLines(t, got, "200 fine", " certificate is valid for db.default.svc, not db")
}

func TestADialToTheTestsOwnServerIsRefused(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	address := server.Listener.Addr().(*net.TCPAddr)

	tries := map[string]func() bool{}
	for name, client := range transports() {
		tries[name] = func() bool { return send(client(), http.MethodGet, server.URL, "") == "refused" }
	}
	if exact.Active() {
		isRefusal := func(_ net.Conn, err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
		tries["net.Dial"] = func() bool { return isRefusal(net.Dial("tcp", address.String())) }
		tries["net.DialTCP"] = func() bool { return isRefusal(net.DialTCP("tcp", nil, address)) }
		tries["UDP"] = func() bool { return isRefusal(net.Dial("udp", address.String())) }
	}
	tries["from a timer"] = func() bool {
		refused := make(chan bool)
		time.AfterFunc(time.Second, func() { refused <- tries["default"]() })
		return <-refused
	}
	for name, try := range tries {
		refused := false
		result := passes(t, oneMap, script(func(context.Context, sim.Env) { refused = try() }))
		if !refused || connections.Load() > 0 {
			t.Fatalf("%s: refused is %t, and the server has had %d connections", name, refused, connections.Load())
		}
		if text := result.String(); !strings.Contains(text, "calls-answered") || !strings.Contains(text, address.String()) {
			t.Errorf("%s: the report does not name the dial:\n%s", name, text)
		}
	}

	for _, scenario := range []*scenarios.Scenario{parse(t, oneMap), inFormat(t, 2, oneMap+"standIns: {network: false}")} {
		got := ""
		sim.Run(t, scenario, script(func(context.Context, sim.Env) {
			got = send(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, http.MethodHead, server.URL, "")
		}))
		if got != "404" {
			t.Errorf("with no network, format %d gives %q", scenario.Version, got)
		}
	}
}

func TestWhatHasNoAnswerIsNamed(t *testing.T) {
	for url, want := range map[string][2]string{
		"http://db/metrics":         {"404 404 page not found", "pod/db-0 has no answer for GET /metrics"},
		"http://10.1.0.1:9090":      {"refused", "nothing answers on port 9090 of pod/db-0"},
		"https://elsewhere.invalid": {"refused", "nothing answers at elsewhere.invalid:443"},
	} {
		got := ""
		result := passes(t, database+databaseAnswers, script(func(context.Context, sim.Env) { got = fetch(url) }))
		if got != want[0] || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, want[1]) {
			t.Errorf("%s: got %q and %+v, want %q", url, got, result.Warnings, want)
		}
	}
}

func TestNamesAreLookedUpInTheRun(t *testing.T) {
	var got []string
	result := runFormat(t, 2, database+databaseAnswers, script(func(context.Context, sim.Env) {
		addresses, _ := net.LookupHost("api.cloud.invalid")
		if !exact.Active() {
			return
		}
		got = append(got, fetch("http://"+addresses[0]))
		for _, name := range []string{"db", "peers.default.svc", "gone.default.svc"} {
			got = append(got, fmt.Sprint(net.LookupIP(name)))
		}
	}))
	if exact.Active() {
		wantLines(t, got, "200 outside", "[10.0.0.50] <nil>", "[10.1.0.1] <nil>", "[] lookup gone.default.svc: no such host")
	} else {
		wantFinding(t, result, replay.Inconclusive, "not-modelled", "api.cloud.invalid", "simrun test")
	}
}

func TestMistakesInAnswersAreRefused(t *testing.T) {
	for answer, want := range map[string]string{
		"{selector: app=db}":                      "needs one of http, exec and log",
		"{http: /, exec: ls}":                     "has http and exec",
		"{host: a.invalid, exec: ls}":             "answers only http",
		"{host: 'a.invalid:80', http: /}":         "put a port in port",
		"{host: a.invalid, selector: a, http: /}": "cannot have host with selector",
		"{http: get /}":                           "in capitals",
		"{http: '/a?b'}":                          "no query",
		"{exec: ls, body: x}":                     "go with http",
		"{http: /, stdout: x}":                    "go with exec",
		"{http: /, status: 99}":                   "status must be from 200 to 599",
		"{http: /, selector: '=='}":               "selector",
	} {
		_, err := scenarios.Parse([]byte("version: 2"+oneMap+"answers: ["+answer+"]"), "test.yaml")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "test.yaml:4") {
			t.Errorf("%s: got %v, want %q", answer, err, want)
		}
	}
	broken := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("oops") })
	for want, setup := range map[string]func(sim.Servers){
		`the selector "=="`: func(s sim.Servers) { s.Pods("==", nil) },
		"no port or path":   func(s sim.Servers) { s.Host("a.invalid:80", sim.Server{}) },
		"panicked: oops":    func(s sim.Servers) { s.Host("a.invalid", sim.Server{HTTP: map[int]http.Handler{0: broken}}) },
	} {
		result := runFormat(t, 2, oneMap, sim.Network(setup),
			script(func(context.Context, sim.Env) { fetch("http://a.invalid") }))
		wantFinding(t, result, replay.Invalid, "invalid", want)
	}
}
