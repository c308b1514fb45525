package serve_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/cli/serve"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cluster(t *testing.T) []map[string]any {
	var list struct{ Items []map[string]any }
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/cluster.yaml")), &list); err != nil {
		t.Fatal(err)
	}
	return list.Items
}

// signal tells of the first line written.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(p), nil
}

// start serves until the test ends, and checks then that the kubeconfig has gone.
func start(t *testing.T, objects []map[string]any, at time.Time, kubeconfig string) {
	ready, done := make(signal, 1), make(chan error, 1)
	go func() { done <- serve.Run(t.Context(), objects, at, kubeconfig, ready) }()
	select {
	case err := <-done:
		t.Fatal(err)
	case <-ready:
	}
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(kubeconfig); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the kubeconfig outlives the server: %v", err)
		}
	})
}

func TestOnlyTheKubeconfigsHolderGetsIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	start(t, cluster(t), time.Time{}, path)
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	config := must(clientcmd.BuildConfigFromFlags("", path))
	if !strings.HasPrefix(config.Host, "https://127.0.0.1:") || config.Insecure {
		t.Errorf("host %s, insecure %v", config.Host, config.Insecure)
	}
	must(kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Get(t.Context(), "a", metav1.GetOptions{}))
	for _, token := range []string{"", config.BearerToken + "x"} {
		config.BearerToken = token
		if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestTokensAndImpersonationAreAuthorized(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	start(t, []map[string]any{{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"name": "app"}}}, time.Time{}, path)
	admin := must(clientcmd.BuildConfigFromFlags("", path))
	accounts := kubernetes.NewForConfigOrDie(admin).CoreV1().ServiceAccounts("default")
	byToken, impersonating := *admin, *admin
	byToken.BearerToken = must(accounts.CreateToken(t.Context(), "app", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	impersonating.Impersonate.UserName = "system:serviceaccount:default:app"
	for _, as := range []*kubernetes.Clientset{kubernetes.NewForConfigOrDie(&byToken), kubernetes.NewForConfigOrDie(&impersonating)} {
		must(as.Discovery().ServerGroups())
		if _, err := as.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "default:app") {
			t.Errorf("listing nodes: %v", err)
		}
	}
	logs := kubernetes.NewForConfigOrDie(admin).CoreV1().RESTClient().Get().AbsPath("/api/v1/namespaces/default/pods/absent/log")
	if err := logs.Do(t.Context()).Error(); !apierrors.IsNotFound(err) {
		t.Errorf("the log of a pod that does not exist: %v", err)
	}
	for _, token := range []string{"", byToken.BearerToken + "x"} {
		byToken.BearerToken = token
		if _, err := kubernetes.NewForConfigOrDie(&byToken).Discovery().ServerVersion(); !apierrors.IsUnauthorized(err) {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestALogsStateKeepsItsVersionsAndItsClock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	start(t, cluster(t)[1:2], time.Date(2031, 1, 1, 5, 0, 0, 0, time.UTC), path)
	core := kubernetes.NewForConfigOrDie(must(clientcmd.BuildConfigFromFlags("", path))).CoreV1()
	if pod := must(core.Pods("default").Get(t.Context(), "db", metav1.GetOptions{})); pod.ResourceVersion != "7" || pod.Spec.DNSPolicy != "" {
		t.Errorf("the pod was changed: %v", pod)
	}
	table := must(core.RESTClient().Get().Resource("pods").SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(t.Context()))
	if !strings.Contains(string(table), `["db","1/1","Running","0","5h"`) {
		t.Errorf("table: %s", table)
	}
}

func TestNothingIsWrittenUnlessItServes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	err := serve.Run(ctx, []map[string]any{{"apiVersion": "v1", "kind": "Nope"}}, time.Time{}, path, io.Discard)
	if _, ok := errors.AsType[*apiserver.LoadError](err); !ok || len(must(os.ReadDir(filepath.Dir(path)))) > 0 {
		t.Errorf("bad manifest: %v", err)
	}
	if err := serve.Run(ctx, nil, time.Time{}, filepath.Join(path, "no", "folder"), io.Discard); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("no folder: %v", err)
	}
}

func TestOnlyItsOwnKubeconfigIsReplaced(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	const ours = "{apiVersion: v1, kind: Config, clusters: [{name: reconsim, cluster: {server: 'https://cluster.invalid'}}]}"
	for content, refusal := range map[string]string{
		strings.Replace(ours, "reconsim", "mine", 1): "another cluster",
		ours[:40]:                   "something else",
		"version: 1\nname: drain\n": "something else",
		ours:                        "",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := serve.Run(ctx, nil, time.Time{}, path, io.Discard)
		left, _ := os.ReadFile(path)
		if refused := refusal != ""; refused != (string(left) == content) || refused && !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%q became %q, with the error %v", content, left, err)
		}
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	if err := serve.Run(ctx, nil, time.Time{}, link, io.Discard); !strings.Contains(fmt.Sprint(err), "not a plain file") {
		t.Errorf("a link: %v", err)
	}
}
