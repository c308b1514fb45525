package sim_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// clientsets holds the real clientset and the fake one.
var clientsets = map[string]func(sim.Env) kubernetes.Interface{
	"Config":    func(env sim.Env) kubernetes.Interface { return kubernetes.NewForConfigOrDie(env.Config()) },
	"Clientset": func(env sim.Env) kubernetes.Interface { return env.Clientset() },
}

func TestABrokenConnectionIsATransportError(t *testing.T) {
	for _, test := range []struct {
		step   string
		errno  syscall.Errno
		stored bool
	}{
		{"fail: {call: {verb: create}, connection: refused}", syscall.ECONNREFUSED, false},
		{"fail: {call: {verb: create}, connection: reset}", syscall.ECONNRESET, false},
		{"loseReply: {call: {verb: create}, connection: reset}", syscall.ECONNRESET, true},
		{"outage: {for: 1m}", syscall.ECONNREFUSED, false},
		{"outage: {before: {verb: create}, for: 1m}", syscall.ECONNREFUSED, false},
	} {
		for via, create := range creators {
			var got error
			result := mustPass(t, oneMap+"steps: [{"+test.step+"}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
				got = create(ctx, env, configMap("b"))
				return nil
			}))
			_, hasStatus := errors.AsType[*apierrors.StatusError](got)
			_, isURL := errors.AsType[*url.Error](got)
			_, isOp := errors.AsType[*net.OpError](got)
			const request = `Post "https://reconsim.invalid/api/v1/namespaces/default/configmaps": `
			if hasStatus || !isURL || !isOp || !errors.Is(got, test.errno) || !strings.HasPrefix(got.Error(), request) {
				t.Errorf("%s, %s: got %v", test.step, via, got)
			}
			writes := writesOf(result)
			if len(writes) != 1 || len(writes[0].Changes) > 0 != test.stored || !strings.Contains(writes[0].String(), "connection re") {
				t.Errorf("%s, %s: logged %v", test.step, via, writes)
			}
		}
	}
}

func TestOnlyAReadThatWasResetIsRepeatedInsideTheCall(t *testing.T) {
	reads := map[string]func(context.Context, sim.Env) error{
		"Client": func(ctx context.Context, env sim.Env) error {
			return env.Client().Get(ctx, client.ObjectKeyFromObject(configMap("a")), &corev1.ConfigMap{})
		},
	}
	for via, clientset := range clientsets {
		reads[via] = func(ctx context.Context, env sim.Env) error {
			_, err := clientset(env).CoreV1().ConfigMaps("default").Get(ctx, "a", metav1.GetOptions{})
			return err
		}
	}
	for fault, want := range map[string]string{
		"reset, times: 2": "2s <nil>", "reset, times: 99": "10s connection reset", "refused, times: 2": "0s connection refused",
	} {
		for via, read := range reads {
			var got string
			mustPass(t, oneMap+"steps: [{fail: {call: {verb: get}, connection: "+fault+"}}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
				sleep(ctx, time.Minute)
				began := time.Now()
				errno, _ := errors.AsType[syscall.Errno](read(ctx, env))
				if got = fmt.Sprint(time.Since(began).Round(time.Second), " ", errno); errno == 0 {
					got = fmt.Sprint(time.Since(began).Round(time.Second), " <nil>")
				}
				return nil
			}))
			if !strings.HasPrefix(got, want) {
				t.Errorf("%s, %s: got %s, want %s", fault, via, got, want)
			}
		}
	}
}

func TestAnOutageEndsWatchesAndRefusesEverything(t *testing.T) {
	for via, clientset := range clientsets {
		var during, after []error
		var endedAt time.Time
		result := mustPass(t, oneMap+"steps: [{wait: 1m}, {outage: {for: 1m}}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
			c := clientset(env)
			watch := func() error {
				w, err := c.CoreV1().Secrets("default").Watch(ctx, metav1.ListOptions{})
				if err == nil && endedAt.IsZero() {
					<-w.ResultChan()
					endedAt = time.Now()
				}
				if err == nil {
					w.Stop()
				}
				return err
			}
			try := func() []error {
				_, discovery := c.Discovery().ServerVersion()
				_, list := c.CoreV1().Secrets("default").List(ctx, metav1.ListOptions{})
				return []error{discovery, list, watch()}
			}
			err := watch()
			during = try()
			sleep(ctx, time.Minute)
			after = try()
			return err
		}))
		notRefused := func(err error) bool { return !utilnet.IsConnectionRefused(err) }
		if at := endedAt.Sub(result.Log().Header.Start); at != 61*time.Second || slices.ContainsFunc(during, notRefused) {
			t.Errorf("%s: the watch ended at %v, and then calls gave %v", via, at, during)
		}
		if err := errors.Join(after...); err != nil {
			t.Errorf("%s: afterwards: %v", via, err)
		}
	}
}

func TestAManagerCatchesUpAfterAnOutage(t *testing.T) {
	for name, test := range map[string]struct {
		options []sim.ControllerOption
		step    string
		starts  int
	}{
		"plain":                 {nil, "wait: 1s", 1},
		"loses its Lease":       {[]sim.ControllerOption{elects}, "wait: 1s", 2},
		"cannot fill its cache": {nil, "crash: {controller: c}", 4},
	} {
		run := func() *sim.Result {
			return mustPass(t, oneMap+`settle: {quiet: 20s}
steps:
  - settle
  - outage: {for: 5m}
  - `+test.step+`
  - patch: {object: cm/a, merge: {data: {want: later}}}
  - wait: 298s
  - expect: {object: cm/a, match: {data: {seen: "yes"}}}
  - settle
  - expect: {object: cm/a, match: {data: {seen: later}}}`, onMaps(mark, test.options...))
		}
		result := run()
		if starts := len(eventsOf(result, replay.Started)); starts != test.starts {
			t.Errorf("%s: started %d times, want %d", name, starts, test.starts)
		}
		if at := replay.FirstDifference(result.Log(), run().Log()); at != 0 {
			t.Errorf("%s: two runs differ at #%d", name, at)
		}
	}
}

func TestAnOutageOfOneControllerSparesTheOthers(t *testing.T) {
	failed := map[string]bool{}
	process := func(name string) sim.Option {
		return sim.Process(name, func(ctx context.Context, env sim.Env) error {
			failed[name] = env.Client().Create(ctx, configMap(name)) != nil
			return nil
		})
	}
	mustPass(t, "controllers: [c, d]\nsteps: [{outage: {controller: d, for: 1s}}]", process("c"), process("d"))
	if failed["c"] || !failed["d"] {
		t.Errorf("failed: %v", failed)
	}
}

func TestAnOutageThatMeetsNoCallHasNotFired(t *testing.T) {
	for _, step := range []string{"{for: 1s}", "{before: {verb: create}, for: 1s}"} {
		result := sim.Run(t, parse(t, oneMap+"steps: [{outage: "+step+"}]"), sim.Process("c", func(context.Context, sim.Env) error { return nil }))
		wantFinding(t, result, replay.Inconclusive, "fault-never-fired")
	}
}
