package sim_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// ordersSeen returns the orders in which two reconciles of "a" each listed the ConfigMaps twice.
func ordersSeen(t *testing.T, text string) (orders []string) {
	t.Helper()
	scenario, err := scenarios.Parse([]byte(threeMaps+text), "test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	result := sim.Run(t, scenario, onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		for range 2 {
			var maps corev1.ConfigMapList
			if err := mgr.GetClient().List(ctx, &maps); err != nil {
				return ctrl.Result{}, err
			}
			order := ""
			for _, item := range maps.Items {
				order += item.Name
			}
			if obj.Name == "a" && len(orders) < 4 {
				orders = append(orders, order)
			}
		}
		if obj.Name != "a" || len(orders) == 4 {
			return ctrl.Result{}, nil
		}
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}))
	if !result.Passed() {
		t.Fatal(result)
	}
	return orders
}

func TestReorderedListsDifferFromCallToCallAndFromReconcileToReconcile(t *testing.T) {
	for _, text := range []string{
		"version: 1\nsteps: [{reorder: {controller: c}}]",
		"version: 1\nschedule: [{reorder: {controller: c, resource: cm}}]",
	} {
		if got := strings.Join(ordersSeen(t, text), " "); got != "cba abc abc cba" {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestASeedReordersListsOnlyFromFormat2(t *testing.T) {
	for text, want := range map[string]int{
		"version: 1\nseed: 3": 1, "version: 2\nseed: 3": 2, "version: 2": 1, "version: 2\nschedule: [{shuffle: 3}]": 1,
	} {
		if orders := slices.Compact(slices.Sorted(slices.Values(ordersSeen(t, text)))); len(orders) != want {
			t.Errorf("%s: got %v, want %d orders", text, orders, want)
		}
	}
}

func TestAReorderThatMeetsNoListHasNotFired(t *testing.T) {
	result := sim.Run(t, parse(t, threeMaps+"steps: [{reorder: {controller: c}}]"), onMaps(mark))
	wantFinding(t, result, replay.Inconclusive, "fault-never-fired", "two or more")
}
