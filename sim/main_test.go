package sim_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func needsExact(t *testing.T) {
	t.Helper()
	if !exact.Active() {
		t.Skip("it needs the exact runtime")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func reconcileMaps(mgr ctrl.Manager) {
	err := ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, mark}))
	if err != nil {
		panic(err)
	}
}

func wantReconciles(t *testing.T, result *sim.Result, reconciler string, least int) {
	t.Helper()
	began := slices.DeleteFunc(eventsOf(result, replay.Began), func(e *replay.Event) bool {
		return e.Reconciler != reconciler || e.Reconcile.Key != "default/a"
	})
	if len(began) < least {
		t.Errorf("%d reconciles by %s are logged, want at least %d:\n%s", len(began), reconciler, least, result)
	}
}

const crashAndChange = `
steps:
  - settle
  - expect: {object: configmap/a, match: {data: {seen: "yes"}}}
  - crash: {controller: c}
  - patch: {object: configmap/a, merge: {data: {want: more}}}
  - settle
  - expect: {object: configmap/a, match: {data: {seen: more}}}
`

const deployed = `
controllers: [{name: c, deployment: system/web, args: [--tag=last], env: {MODE: given}}]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}, data: {web.yaml: "size: 3", level: high}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: system}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          volumes: [{name: settings, configMap: {name: settings}}, {name: certs, secret: {secretName: issued-later}}]
          containers:
            - {name: proxy, image: proxy, args: [--other]}
            - name: manager
              image: web
              command: [/manager, --leader-elect]
              args: [--config=/etc/web/web.yaml, --certs, /certs, --tag=$(NAMESPACE)-$(MODE)]
              env:
                - {name: MODE, value: deployed}
                - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
                - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
              volumeMounts: [{name: settings, mountPath: /etc/web}, {name: certs, mountPath: /certs}]
`

var tags = pflag.StringSlice("tag", []string{"none"}, "a flag that appends")

func TestAMainStartsAsItIsDeployed(t *testing.T) {
	var starts []string
	main := func() {
		elect, file, certs := flag.Bool("leader-elect", false, ""), flag.String("config", "", ""), flag.String("certs", "", "")
		pflag.CommandLine.AddGoFlagSet(flag.CommandLine)
		pflag.Parse()
		starts = append(starts, fmt.Sprint(*tags, os.Getenv("LEVEL"), " ", string(must(os.ReadFile(*file)))))
		metrics.Registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "starts"}))
		http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})

		watcher := must(certwatcher.New(filepath.Join(*certs, "tls.crt"), filepath.Join(*certs, "tls.key")))
		mgr := must(ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
			LeaderElection: *elect, LeaderElectionID: "web", HealthProbeBindAddress: "127.0.0.1:0",
		}))
		reconcileMaps(mgr)
		if err := errors.Join(mgr.Add(watcher), mgr.Start(ctrl.SetupSignalHandler())); err != nil {
			t.Error(err)
		}
	}
	args, option := slices.Clone(os.Args), sim.Main("c", main)
	first, second := mustPass(t, deployed+crashAndChange, option), mustPass(t, deployed+crashAndChange, option)
	wantReconciles(t, first, "configmap", 3)
	wantSameLog(t, first, second)
	if want := slices.Repeat([]string{"[system-given last]high size: 3"}, 4); !slices.Equal(starts, want) {
		t.Errorf("its starts had %q, want %q", starts, want)
	}
	if !slices.ContainsFunc(eventsOf(first, replay.Called), func(e *replay.Event) bool {
		return e.Call.Ref.Kind == "Lease" && e.Call.Ref.Namespace == "system" && e.Call.Verb == "create"
	}) {
		t.Error("it took no lease in its own namespace")
	}
	if _, leaked := os.LookupEnv("LEVEL"); leaked || !slices.Equal(os.Args, args) || flag.Lookup("certs") != nil || len(*tags) != 1 {
		t.Errorf("the process was not put back: %q, %q", os.Args, *tags)
	}
}

func wantSameLog(t *testing.T, a, b *sim.Result) {
	t.Helper()
	var first, second bytes.Buffer
	must(a.Log().WriteTo(&first))
	must(b.Log().WriteTo(&second))
	if first.String() != second.String() {
		t.Errorf("two runs differ:\n%s\n%s", &first, &second)
	}
}

func TestStepsWaitUntilAMainIsReady(t *testing.T) {
	main := func() {
		mgr := must(ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{}))
		server, registered := mgr.GetWebhookServer().(*webhook.DefaultServer), atomic.Bool{}
		go func() {
			time.Sleep(20 * time.Second)
			server.Register(mapsPath, &admission.Webhook{Handler: admission.HandlerFunc(
				func(context.Context, admission.Request) admission.Response {
					return admission.Denied("by the late one")
				})})
			registered.Store(true)
		}()
		_ = mgr.AddReadyzCheck("late", func(r *http.Request) error {
			if !registered.Load() {
				return errors.New("not yet")
			}
			return server.StartedChecker()(r)
		})
		_ = mgr.Start(ctrl.SetupSignalHandler())
	}
	result := runFormat(t, 2, "controllers: [c]\nobjects: ["+configuration("hooks", mapsPath, "")+`]
steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {k: v}}}}]`, sim.Main("c", main))
	wantFinding(t, result, replay.Invalid, "invalid", "by the late one")
}

func TestAWebhookThatIsNotRegisteredYetIsDown(t *testing.T) {
	main := func() {
		mgr := must(ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{}))
		go func() {
			time.Sleep(20 * time.Second)
			mgr.GetWebhookServer().Register(mapsPath, &admission.Webhook{Handler: admission.HandlerFunc(
				func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })})
		}()
		_ = mgr.Start(ctrl.SetupSignalHandler())
	}
	scenario := deployed + `
  - {apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: system}, spec: {selector: {app: web}, ports: [{port: 443}]}}
  - ` + configuration("hooks", mapsPath, "") + `
steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {k: v}}}}]
`
	wantFinding(t, runFormat(t, 2, scenario, sim.Main("c", main)), replay.Invalid, "invalid", "failed calling webhook")
	if result := runFormat(t, 2, scenario+"schedule: [{shuffle: 2}]", sim.Main("c", main)); !result.Passed() {
		t.Errorf("with a departure the step should wait for the webhook:\n%s", result)
	}
}

func TestAManagerThatIsMadeDirectlyShowsItsReconciles(t *testing.T) {
	needsExact(t)
	main := func() {
		mgr := must(manager.New(config.GetConfigOrDie(), manager.Options{HealthProbeBindAddress: "127.0.0.1:0"}))
		reconcileMaps(mgr)
		if err := mgr.Start(signals.SetupSignalHandler()); err != nil {
			log.Fatal(err)
		}
	}
	wantReconciles(t, mustPass(t, oneMap+crashAndChange, sim.Main("c", main)), "configmap", 3)
}

// markMaps is a controller that uses client-go alone.
func markMaps(ctx context.Context, clientset kubernetes.Interface) {
	factory := informers.NewSharedInformerFactory(clientset, 0)
	maps := factory.Core().V1().ConfigMaps()
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(workqueue.DefaultTypedControllerRateLimiter[string](),
		workqueue.TypedRateLimitingQueueConfig[string]{Name: "maps"})
	context.AfterFunc(ctx, queue.ShutDown)
	add := func(obj any) { queue.Add(must(toolscache.MetaNamespaceKeyFunc(obj))) }
	must(maps.Informer().AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, obj any) { add(obj) }}))
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	for key, done := queue.Get(); !done; key, done = queue.Get() {
		name := must(toolscache.ParseObjectName(key))
		obj := must(maps.Lister().ConfigMaps(name.Namespace).Get(name.Name)).DeepCopy()
		if want := map[bool]string{true: "yes", false: obj.Data["want"]}[obj.Data["want"] == ""]; obj.Data["seen"] != want {
			obj.Data = map[string]string{"seen": want, "want": obj.Data["want"]}
			if _, err := clientset.CoreV1().ConfigMaps(name.Namespace).Update(ctx, obj, metav1.UpdateOptions{}); err != nil {
				utilruntime.HandleError(err)
				queue.AddRateLimited(key)
			}
		}
		queue.Done(key)
	}
}

func TestAMainWithClientGoAlone(t *testing.T) {
	main := func() {
		kubeconfig := flag.String("kubeconfig-file", filepath.Join(must(os.UserHomeDir()), ".kube", "config"), "")
		flag.Parse()
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		markMaps(ctx, kubernetes.NewForConfigOrDie(must(clientcmd.BuildConfigFromFlags("", *kubeconfig))))
	}
	failsOnce := strings.Replace(crashAndChange, "steps:", "steps:\n  - fail: {call: {verb: update}, code: 500}", 1)
	result := mustPass(t, oneMap+failsOnce, sim.Main("c", main))
	if !exact.Active() {
		return
	}
	wantReconciles(t, result, "maps", 4)
	if !slices.ContainsFunc(eventsOf(result, replay.Ended), func(e *replay.Event) bool {
		return e.Result.Label == "error" && e.Result.Errors[0].Code == http.StatusInternalServerError
	}) {
		t.Errorf("no reconcile ended with the error:\n%s", result)
	}
}

var (
	onlyOnce   = make(chan struct{})
	ownMetrics = prometheus.NewRegistry()
	root       = &cobra.Command{Use: "web"}
)

func init() {
	run := &cobra.Command{Use: "run", Run: func(cmd *cobra.Command, _ []string) {
		close(onlyOnce)
		ownMetrics.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "starts"}))
		go func() {
			server := &http.Server{Addr: "127.0.0.1:8443", TLSConfig: &tls.Config{}, ReadHeaderTimeout: time.Second}
			log.Fatal(server.ListenAndServe())
		}()
		markMaps(cmd.Context(), kubernetes.NewForConfigOrDie(must(rest.InClusterConfig())))
	}}
	run.Flags().Bool("fast", false, "")
	root.AddCommand(run)
}

func TestACobraMainInItsCluster(t *testing.T) {
	needsExact(t)
	main := func() {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if root.ExecuteContext(ctx) != nil {
			os.Exit(1)
		}
	}
	scenario := strings.Replace(oneMap, "[c]", "[{name: c, args: [run, --fast]}]", 1) + crashAndChange
	option := sim.Main("c", main)
	wantSameLog(t, mustPass(t, scenario, option), mustPass(t, scenario, option))
	result := sim.Run(t, parse(t, strings.Replace(scenario, "--fast", "--slow", 1)), option)
	wantFinding(t, result, replay.Invalid, "invalid", "exited with status 1", "unknown flag: --slow")
}

func TestAMainThatExits(t *testing.T) {
	needsExact(t)
	main := sim.Main("c", func() {
		clientset := kubernetes.NewForConfigOrDie(must(rest.InClusterConfig()))
		queue := workqueue.NewTypedDelayingQueue[string]()
		for {
			queue.AddAfter("a", time.Minute)
			name, _ := queue.Get()
			if _, err := clientset.CoreV1().ConfigMaps("default").Get(context.Background(), name, metav1.GetOptions{}); err != nil {
				log.Fatalf("cannot read: %v", err)
			}
			queue.Done(name)
		}
	})
	result := mustPass(t, oneMap+"steps: [{fail: {call: {verb: get}, code: 500}}, {wait: 5m}]", main)
	if starts := eventsOf(result, replay.Started); len(starts) != 2 {
		t.Errorf("after a fault it started %d times, want 2", len(starts))
	}
	result = sim.Run(t, parse(t, oneMap+"steps: [{wait: 90s}, {delete: configmap/a}]"), main)
	wantFinding(t, result, replay.Violated, "controller-error", "exited with status 1", `cannot read: configmaps "a" not found`)
}

func TestAMainsFatalErrorThroughKlogIsQuoted(t *testing.T) {
	result := sim.Run(t, parse(t, oneMap), sim.Main("c", func() { klog.Fatal("no licence") }))
	wantFinding(t, result, replay.Invalid, "invalid", "exited with status 255 after it said: no licence")
}

func TestAPanicOnAnyGoroutineOfAMain(t *testing.T) {
	needsExact(t)
	result := sim.Run(t, parse(t, oneMap), sim.Main("c", func() {
		go panic("lost")
		select {}
	}))
	wantFinding(t, result, replay.Violated, "no-panic", "lost")
}

func TestAMainWritesOnlyToItsOwnDisk(t *testing.T) {
	needsExact(t)
	file := filepath.Join(t.TempDir(), "state")
	var found []bool
	mustPass(t, "controllers: [c]\nsteps: [{crash: {controller: c}}]", sim.Main("c", func() {
		_, before := os.Stat(file)
		after := errors.Join(os.WriteFile(file, nil, 0o600), os.Rename(file, file+".old"), os.Rename(file+".old", file))
		found = append(found, before == nil, after == nil)
		<-ctrl.SetupSignalHandler().Done()
	}))
	if _, err := os.Stat(file); err == nil || !slices.Equal(found, []bool{false, true, false, true}) {
		t.Errorf("it found its file %v, and here that gives %v", found, err)
	}
}

func TestAMountedSecretFollowsTheCluster(t *testing.T) {
	needsExact(t)
	var seen []string
	main := func() {
		secrets, ctx := kubernetes.NewForConfigOrDie(ctrl.GetConfigOrDie()).CoreV1().Secrets("system"), ctrl.SetupSignalHandler()
		secret := must(secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "issued-later"}}, metav1.CreateOptions{}))
		for _, text := range []string{"first", "second"} {
			secret.Data = map[string][]byte{"tls.crt": []byte(text)}
			secret = must(secrets.Update(ctx, secret, metav1.UpdateOptions{}))
			seen = append(seen, string(must(os.ReadFile("/certs/tls.crt"))))
		}
		<-ctx.Done()
	}
	if mustPass(t, deployed+"steps: [settle]", sim.Main("c", main)); !slices.Equal(seen, []string{"first", "second"}) {
		t.Errorf("it read %q", seen)
	}
}

func TestAMainCannotReachAnotherCluster(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	file := filepath.Join(t.TempDir(), "config")
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "other", Contexts: map[string]*clientcmdapi.Context{"other": {Cluster: "other"}},
		Clusters: map[string]*clientcmdapi.Cluster{"other": {Server: other.URL}},
	}, file); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", file)
	for name, test := range map[string]struct {
		args        string
		config      func() *rest.Config
		isSimulator bool
	}{
		"by the environment": {"", config.GetConfigOrDie, true},
		"by a flag":          {"--kubeconfig, " + file, config.GetConfigOrDie, true},
		"by a fixed path":    {"", func() *rest.Config { return must(clientcmd.BuildConfigFromFlags("", file)) }, exact.Active()},
		"by its address":     {"", func() *rest.Config { return &rest.Config{Host: other.URL} }, false},
	} {
		found := false
		result := sim.Run(t, parse(t, strings.Replace(oneMap, "[c]", "[{name: c, args: ["+test.args+"]}]", 1)), sim.Main("c", func() {
			flag.Parse()
			maps := kubernetes.NewForConfigOrDie(test.config()).CoreV1().ConfigMaps("default")
			_, err := maps.Get(context.Background(), "a", metav1.GetOptions{})
			found = err == nil
		}))
		if reached.Load() || found != test.isSimulator || result.Passed() != found {
			t.Errorf("%s: the other cluster was reached: %v, and the simulator: %v\n%s", name, reached.Load(), found, result)
		}
	}
}

func TestBadContainersAreRefused(t *testing.T) {
	main := sim.Main("c", func() { flag.Parse() })
	for change, want := range map[[2]string]string{
		{"system/web,", "system/wbe,"}:          `try "system/web"`,
		{"args: [--tag=last]", "container: x"}:  `it has no container "x"`,
		{"key: level", "key: missing"}:          "no ConfigMap system/settings with the key missing",
		{"{name: certs, mo", "{name: lost, mo"}: "it mounts the volume lost",
		{"", ""}:                                "flag provided but not defined: -leader-elect",
	} {
		wantFinding(t, sim.Run(t, parse(t, strings.Replace(deployed, change[0], change[1], 1)), main), replay.Invalid, "invalid", want)
	}
	wantFinding(t, sim.Run(t, parse(t, deployed), onMaps(mark)), replay.Invalid, "invalid", "are for a sim.Main")
}

var startedBefore bool

func TestAMainThatCannotStartTwiceIsNotBlamed(t *testing.T) {
	startedBefore = false
	result := sim.Run(t, parse(t, oneMap+crashAndChange), sim.Main("c", func() {
		if startedBefore {
			panic("started twice")
		}
		startedBefore = true
		markMaps(ctrl.SetupSignalHandler(), kubernetes.NewForConfigOrDie(ctrl.GetConfigOrDie()))
	}))
	wantFinding(t, result, replay.Inconclusive, "not-modelled", "started twice", "main_test.go", "ackage-level state")
}
