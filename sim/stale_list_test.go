package sim_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// threeValues gives the ConfigMap "a" the values 1, 2 and 3, ten seconds apart.
const threeValues = oneMap + `
steps:
  - patch: {object: configmap/a, merge: {data: {v: "1"}}}
  - wait: 10s
  - patch: {object: configmap/a, merge: {data: {v: "2"}}}
  - wait: 10s
  - patch: {object: configmap/a, merge: {data: {v: "3"}}}
  - wait: 10s
`

func TestARestartOnAnOlderListGoesBackAndThenCatchesUp(t *testing.T) {
	for crash, want := range map[string]string{
		"staleList: {resource: configmaps, changes: 1, for: 1m}":               "2 at 0s, 3 at 1m0s",
		"staleList: {resource: cm, changes: 2, for: 1m}":                       "1 at 0s, 3 at 1m0s",
		"staleList: {resource: configmaps, changes: 9, for: 1m}":               " at 0s, 3 at 1m0s",
		"staleList: {behind: 15s, for: 20s}":                                   "2 at 0s, 3 at 20s",
		"staleList: {resource: configmaps, behind: 25s, for: 5s}, downFor: 1m": "1 at 1m0s, 3 at 1m5s",
	} {
		var seen []string
		crashed := time.Date(2026, 1, 1, 0, 0, 31, 0, time.UTC)
		note := func(_ context.Context, _ ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
			if since := time.Since(crashed); since >= 0 {
				seen = append(seen, obj.Data["v"]+" at "+since.Truncate(time.Second).String())
			}
			return ctrl.Result{}, nil
		}
		mustPass(t, threeValues+"  - crash: {controller: c, "+crash+"}", onMaps(note))
		// On the way it may or may not be reconciled at each value that it had missed.
		if got := seen[0] + ", " + seen[len(seen)-1]; got != want {
			t.Errorf("%s: saw %q, want %s", crash, seen, want)
		}
	}
}

func TestOnlyListsThatAllowItAreOlder(t *testing.T) {
	const notOlderThan, exact = metav1.ResourceVersionMatchNotOlderThan, metav1.ResourceVersionMatchExact
	var got, want []string
	lives := 0
	lister := sim.Process("c", func(ctx context.Context, env sim.Env) error {
		if lives++; lives == 1 {
			<-ctx.Done()
			return nil
		}
		maps := kubernetes.NewForConfigOrDie(env.Config()).CoreV1().ConfigMaps("default")
		list := func(options metav1.ListOptions, value string) string {
			found, err := maps.List(ctx, options)
			if err != nil {
				t.Errorf("%+v: %v", options, err)
				return ""
			}
			got, want = append(got, found.Items[0].Data["v"]), append(want, value)
			return found.ResourceVersion
		}
		old, now := list(metav1.ListOptions{ResourceVersion: "0", Limit: 500}, "1"), list(metav1.ListOptions{}, "3")
		list(metav1.ListOptions{ResourceVersion: old}, "1")
		list(metav1.ListOptions{ResourceVersion: old, ResourceVersionMatch: notOlderThan}, "1")
		list(metav1.ListOptions{ResourceVersion: now, ResourceVersionMatch: notOlderThan}, "3")
		list(metav1.ListOptions{ResourceVersion: now, ResourceVersionMatch: exact}, "3")
		list(metav1.ListOptions{Limit: 1}, "3")

		// This is how an informer starts in client-go's watch-list mode.
		stream, err := maps.Watch(ctx, metav1.ListOptions{
			SendInitialEvents: new(true), ResourceVersionMatch: notOlderThan, AllowWatchBookmarks: true,
		})
		if err != nil {
			return err
		}
		first := (<-stream.ResultChan()).Object.(*corev1.ConfigMap)
		got, want = append(got, first.Data["v"]), append(want, "3")
		stream.Stop()

		sleep(ctx, time.Minute)
		list(metav1.ListOptions{ResourceVersion: "0"}, "3")
		return nil
	})
	mustPass(t, threeValues+"  - crash: {controller: c, staleList: {resource: cm, changes: 2, for: 1m}}", lister)
	if len(got) != 9 || !slices.Equal(got, want) {
		t.Errorf("the lists showed %q, want %q", got, want)
	}
}

func TestAnOlderListThatNobodyAsksForIsIdle(t *testing.T) {
	for _, stale := range []string{"{resource: secrets, changes: 1, for: 1m}", "{behind: 5s, for: 1m}"} {
		quiet := onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) {
			return ctrl.Result{}, nil
		})
		result := sim.Run(t, parse(t, threeValues+"  - crash: {controller: c, staleList: "+stale+"}"), quiet)
		wantFinding(t, result, replay.Inconclusive, "fault-never-fired", "no list")
	}
}

func TestABadOlderListIsRefused(t *testing.T) {
	for stale, want := range map[string]string{
		"{for: 1m}": "either changes or behind",
		"{resource: cm, changes: 1, behind: 1s, for: 1m}": "either changes or behind",
		"{changes: 1, for: 1m}":                           "name it",
		"{resource: cm, changes: -1, for: 1m}":            "negative",
		"{behind: 1m, for: 0s}":                           "above zero",
	} {
		text := "version: 2\n" + threeValues + "  - crash: {controller: c, staleList: " + stale + "}"
		if _, err := scenarios.Parse([]byte(text), "test.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stale, err, want)
		}
	}
	text := threeValues + "  - crash: {controller: c, staleList: {resource: confgmaps, changes: 1, for: 1m}}"
	if result := sim.Run(t, parse(t, text), onMaps(mark)); result.Outcome != replay.Invalid {
		t.Errorf("a misspelt resource gives %s", result)
	}
}
