package sim_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// execIn runs a command as operators do, over SPDY if the method is POST and else over a WebSocket.
func execIn(ctx context.Context, env sim.Env, method, pod, stdin, command string) string {
	options := &corev1.PodExecOptions{Command: strings.Fields(command), Stdin: stdin != "", Stdout: true, Stderr: true}
	url := kubernetes.NewForConfigOrDie(env.Config()).CoreV1().RESTClient().Post().Namespace("default").Resource("pods").
		Name(pod).SubResource("exec").VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutor(env.Config(), method, url)
	if method == http.MethodGet {
		executor, err = remotecommand.NewWebSocketExecutor(env.Config(), method, url.String())
	}
	if err != nil {
		return err.Error()
	}
	var stdout, stderr bytes.Buffer
	streams := remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}
	if options.Stdin {
		streams.Stdin = strings.NewReader(stdin)
	}
	if err := executor.StreamWithContext(ctx, streams); ctx.Err() != nil {
		return "" // client-go may still be writing to the buffers.
	} else if err != nil {
		stderr.WriteString(err.Error()[strings.LastIndex(err.Error(), ": ")+1:])
	}
	return fmt.Sprintf("%.20s|%s", &stdout, strings.TrimSpace(stderr.String()))
}

var shell = sim.Network(func(servers sim.Servers) {
	servers.Pods("app=db", func(*corev1.Pod) sim.Server {
		return sim.Server{Exec: func(c sim.Command) int {
			n, _ := io.Copy(io.Discard, c.Stdin)
			fmt.Fprint(c.Stdout, c.Container, " read ", n)
			return 0
		}}
	})
})

const commands = `
  - {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: swordfish}}
answers:
  - {selector: app=db, exec: "ping *", stdout: PONG}
  - {exec: "false", stdout: out, stderr: "err ", exitCode: 3}
`

func TestExecThroughClientGosExecutors(t *testing.T) {
	large := strings.Repeat("x", 200_000)
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		var got []string
		result := passes(t, database+commands+`
steps:
  - fail: {call: {resource: pods, subresource: exec, nth: 7}, code: 503}
  - loseReply: {call: {resource: pods, subresource: exec, nth: 8}}
`, shell, script(func(ctx context.Context, env sim.Env) {
			for _, c := range [][3]string{
				{"db-0", "", "ping -a swordfish"}, {"db-0", "", "false"}, {"db-0", large, "wc"}, {"db-0", large, "ping a"},
				{"late", "", "false"}, {"gone", "", "false"}, {"db-0", "", "ping a"}, {"db-0", "", "ping a"},
			} {
				got = append(got, execIn(ctx, env, method, c[0], c[1], c[2]))
			}
		}))
		wantLines(t, got, "PONG|", "out|err command terminated with exit code 3", "db read 200000|", "PONG|",
			`|container not found ("c")`, `|pods "gone" not found`, "|injected fault",
			"|request did not complete within the allotted time")
		wantLines(t, networkCalls(result)[:2], "exec pod/db-0 ping -a <secret>: ok", "exec pod/db-0 false: 500 exit code 3")
	}
}

func TestACrashInTheMiddleOfAnExec(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		var got []string
		passes(t, database+commands+"steps: [{crash: {controller: c, after: {resource: pods, subresource: exec}}}]",
			script(func(ctx context.Context, env sim.Env) {
				if output := execIn(ctx, env, method, "db-0", "", "ping a"); ctx.Err() == nil {
					got = append(got, output)
				}
			}))
		wantLines(t, got, "PONG|")
	}
}

func TestAnExecWithNoAnswerEndsTheRun(t *testing.T) {
	listing := script(func(ctx context.Context, env sim.Env) { execIn(ctx, env, http.MethodPost, "db-0", "", "ls -l") })
	wantFinding(t, runFormat(t, 2, database+commands, listing), replay.Inconclusive, "not-modelled",
		`"ls -l" in pod/db-0`, "answers")
}

func TestLogsAndProxies(t *testing.T) {
	var got []string
	result := passes(t, database+databaseAnswers+`  - {container: db, log: "one\ntwo\nthree\n"}`, script(func(ctx context.Context, env sim.Env) {
		core := kubernetes.NewForConfigOrDie(env.Config()).CoreV1()
		note := func(text []byte, err error) { got = append(got, fmt.Sprintf("%q %v", text, err)) }
		note(core.Pods("default").GetLogs("db-0", &corev1.PodLogOptions{TailLines: new(int64(2))}).Do(ctx).Raw())
		for _, pod := range [][2]string{{"db-0", "other"}, {"late", ""}} {
			note(nil, core.Pods("default").GetLogs(pod[0], &corev1.PodLogOptions{Container: pod[1]}).Do(ctx).Error())
		}
		note(core.Pods("default").ProxyGet("", "db-0", "", "health", nil).DoRaw(ctx))
		note(core.Services("default").ProxyGet("https", "db", "80", "v1/a/b", nil).DoRaw(ctx))
		_, err := core.Services("default").ProxyGet("", "late", "", "health", nil).DoRaw(ctx)
		got = append(got, fmt.Sprint(err != nil))
	}))
	wantLines(t, got, `"two\nthree\n" <nil>`, `"" container other is not valid for pod db-0`,
		`"" container "c" in pod "late" is waiting to start: ContainerCreating`, `"fine" <nil>`, `"{\"a\": 1}" <nil>`, "true")
	wantLines(t, networkCalls(result)[3:5], "get pod/db-0 proxy: ok", "http get pod/db-0 /health: ok")
}

func TestRequestsAndExecsNameTheirLines(t *testing.T) {
	lines := map[string]string{}
	var mu sync.Mutex
	// at returns its argument, and notes that the call with that path or command is made on this line.
	at := func(what string) string {
		mu.Lock()
		defer mu.Unlock()
		_, _, line, _ := runtime.Caller(1)
		lines[what] = fmt.Sprint("sim/exec_test.go:", line)
		return what
	}
	get := func(response *http.Response, err error) {
		if err == nil {
			response.Body.Close()
		}
	}
	result := passes(t, database+commands+`  - {selector: app=db, port: 8080, http: "/v1/*"}`, script(func(ctx context.Context, env sim.Env) {
		var both sync.WaitGroup
		both.Go(func() { get(http.Get("http://db" + at("/v1/a"))) })
		both.Go(func() { get(transports()["cloned"]().Get("https://db:80" + at("/v1/b"))) })
		both.Wait()
		get(http.Get("http://late:" + at("80")))
		execIn(ctx, env, http.MethodPost, "db-0", "", at("ping spdy"))
		execIn(ctx, env, http.MethodGet, "db-0", "", at("ping websocket"))
		get(http.Get("http://db" + at("/v1/c")))
		if own := transports()["own"]; own != nil {
			get(own().Get("http://db/v1/own"))
		}
	}))
	found := map[string]string{}
	for _, event := range eventsOf(result, replay.Called) {
		if call := event.Call; call.Subresource == "exec" {
			found[call.Command] = call.CalledFrom // The innermost line is in execIn.
		} else if call.Source != "" {
			found[call.Subresource] = call.Source
		}
	}
	if !maps.Equal(found, lines) {
		t.Errorf("got %v, want %v", found, lines)
	}
}

func TestRunsWithANetworkAreTheSame(t *testing.T) {
	busy := script(func(ctx context.Context, env sim.Env) {
		done := make(chan string)
		for _, name := range []string{"a", "b", "c"} {
			go func() { done <- fetch("https://db:80/v1/" + name) }()
			go func() { done <- execIn(ctx, env, http.MethodPost, "db-0", "", "ping "+name) }()
		}
		for range 6 {
			<-done
		}
	})
	var first []string
	for range 10 {
		var lines []string
		result := passes(t, database+commands+"  - {http: '*'}", busy)
		if calls := networkCalls(result); len(calls) != 6 {
			t.Fatalf("the calls are %q", calls)
		}
		for _, event := range result.Log().Events {
			lines = append(lines, event.String())
		}
		if first == nil {
			first = lines
		}
		wantLines(t, lines, first...)
	}
}

func TestAnExecNeedsItsPermission(t *testing.T) {
	role := `
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: shell}
    rules: [{apiGroups: [""], resources: [pods/exec], verbs: [create]}]`
	scenario := strings.Replace(database, "[c]", "[{name: c, roles: [shell]}]", 1) + role + commands
	pinging := func(method string) sim.Option {
		return script(func(ctx context.Context, env sim.Env) { execIn(ctx, env, method, "db-0", "", "ping a") })
	}
	wantLines(t, networkCalls(passes(t, scenario, pinging(http.MethodPost))), "exec pod/db-0 ping a: ok")
	wantFinding(t, runFormat(t, 2, scenario, pinging(http.MethodGet)), replay.Violated, "calls-permitted", "pods/exec")
}
