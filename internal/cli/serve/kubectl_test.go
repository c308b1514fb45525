package serve_test

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [CONTAINERS]}}}}`

func TestKubectl(t *testing.T) {
	if !realcluster.Available() {
		t.Skip("set KUBEBUILDER_ASSETS to a folder that holds kubectl")
	}
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	start(t, cluster(t), time.Time{}, kubeconfig)
	kubectl := func(args string) *exec.Cmd {
		return exec.CommandContext(t.Context(), realcluster.Program("kubectl"), append(strings.Fields(args), "--kubeconfig", kubeconfig, "--cache-dir", dir)...)
	}

	watch := kubectl("get deployments -w")
	watched := bufio.NewScanner(must(watch.StdoutPipe()))
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = watch.Wait() }) // killed with the test's context

	web := func(containers string) string { return strings.Replace(deployment, "CONTAINERS", containers, 1) }
	const widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3}}"
	for _, step := range []struct{ args, input, want string }{
		{"version", "", `Server Version: v1\.34\.3`},
		{"api-resources", "", `widgets +wg +example.com/v1 +true +Widget`},
		{"get pods -o wide", "", `NAME +READY +STATUS +RESTARTS +AGE +IP +NODE .*\ndb +1/1 +Running +0 .* a `},
		{"get nodes", "", `NAME +STATUS +ROLES +AGE +VERSION\na +Ready`},
		{"describe pod db", "", `Image: +db:1(?s:.*)Events: +<none>`},
		{"describe node a", "", `Non-terminated Pods: +\(1 in total\)`},
		{"apply -f -", web("{name: a, image: a}, {name: b, image: b}"), `^deployment.apps/web created\n$`},
		{"apply -f -", web("{name: a, image: a}, {name: b, image: b}"), `^deployment.apps/web unchanged\n$`},
		{"set env deploy/web -c a KEPT=yes", "", `env updated`},
		{"apply -f -", web("{name: a, image: a2}"), `^deployment.apps/web configured\n$`},
		{"get deploy web -o jsonpath={..image},{..env[*].name}", "", `^a2,KEPT$`},
		{"apply -f -", web("{name: a, image: a, imag: a}"), `strict decoding error: unknown field "spec.template.spec.containers\[0\].imag"`},
		{"apply --server-side --field-manager other -f -", web("{name: a, image: a3}"), `conflict with "kubectl-client-side-apply"`},
		{"apply --server-side -f -", web("{name: a, image: a3}"), `^deployment.apps/web serverside-applied\n$`},
		{"scale deploy/web --replicas 3", "", `scaled`},
		{`patch deploy web -p {"spec":{"paused":true}}`, "", `web patched`},
		{"describe deploy web", "", `Replicas: +3 desired`},
		{"get all", "", `pod/db(?s:.*)deployment.apps/web +0/3`},
		{"apply -f -", "{apiVersion: v1, kind: List, items: [" + widget + "]}", `^widget.example.com/w created\n$`},
		{"apply -f -", strings.Replace(widget, "3", "4", 1), `^widget.example.com/w configured\n$`},
		{"get wg", "", `^NAME +SIZE\nw +4\n$`},
		{"explain widget.spec.size", "", `How many it holds`},
		{"explain pod.spec.containers.image", "", `FIELD: image <string>(?s:.*)Container image name`},
		{"logs db", "", `reconsim does not model the subresource pods/log`},
		{"delete wg/w deploy/web", "", `"w" deleted.*\n.*"web" deleted`},
		{"get deploy web", "", `\(NotFound\): deployments.apps "web" not found`},
	} {
		cmd := kubectl(step.args)
		cmd.Stdin = strings.NewReader("---\n" + step.input)
		if out, _ := cmd.CombinedOutput(); !regexp.MustCompile(step.want).Match(out) {
			t.Errorf("kubectl %s: want %s in\n%s", step.args, step.want, out)
		}
	}

	defer time.AfterFunc(time.Minute, func() { _ = watch.Process.Kill() }).Stop()
	for watched.Scan() {
		if strings.Contains(watched.Text(), "0/3") {
			return
		}
	}
	t.Error("kubectl get -w never showed the scaled Deployment")
}
