package explore_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// deploysNodeNames tells a Deployment, which it does not watch, the names of the nodes.
func deploysNodeNames(arrange func([]string) []string) *runner.Program {
	return widgets(func(p *pass) error {
		var nodes corev1.NodeList
		if err := p.mgr.GetClient().List(p.ctx, &nodes); err != nil {
			return err
		}
		var names []string
		for _, node := range nodes.Items {
			names = append(names, node.Name)
		}
		deployment := &appsv1.Deployment{ObjectMeta: p.child("web")}
		_, err := controllerutil.CreateOrUpdate(p.ctx, p, deployment, func() error {
			spec := &deployment.Spec
			if spec.Selector == nil {
				spec.Selector, spec.Template.Labels = &metav1.LabelSelector{MatchLabels: deployment.Labels}, deployment.Labels
				spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "web"}}
			}
			spec.Template.Spec.Containers[0].Args = arrange(names)
			return nil
		})
		return err
	})
}

func TestUnsortedNamesAreFoundThoughTheyCauseNoLoop(t *testing.T) {
	const scenario = oneWidget + "explore: {only: [reorder]}"
	for name, arrange := range map[string]func([]string) []string{
		"joined": func(names []string) []string { return []string{strings.Join(names, ",")} },
		"listed": slices.Clone[[]string],
	} {
		result := search(t, explore.InProcess(deploysNodeNames(arrange)), scenario, explore.Options{Runs: 5})
		if result.Outcome != replay.Violated || !strings.Contains(printed(result), "fault: reorder") {
			t.Errorf("%s: %s", name, printed(result))
		}
	}
	result := search(t, explore.InProcess(deploysNodeNames(sorted)), scenario, explore.Options{Runs: 5})
	if result.Outcome != replay.Passed {
		t.Error(printed(result))
	}
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

// standInHolds keeps the holds on stand-ins that a search tries alone.
type standInHolds struct {
	explore.Executor
	tried *[]scenarios.Departure
}

func (h standInHolds) Do(ctx context.Context, req *explore.Request) (*explore.Reply, error) {
	if s := req.Trial.Schedule; len(s) == 1 && s[0].Hold != nil && s[0].Hold.StandIn != nil {
		*h.tried = append(*h.tried, s[0])
	}
	return h.Executor.Do(ctx, req)
}

func TestAHoldOnAStandInStrikesATurnThatWrites(t *testing.T) {
	const scenario = oneWidget + "explore: {only: [swap], maxFaults: 1}"
	program := deploysNodeNames(sorted)
	var tried []scenarios.Departure
	search(t, standInHolds{explore.InProcess(program), &tried}, scenario, explore.Options{Runs: 25})
	if len(tried) < 8 {
		t.Fatalf("tried only %v", tried)
	}
	plain := runner.Run(program, parse(t, scenario), runner.Options{}).Events
	for _, hold := range tried {
		sc := parse(t, scenario)
		sc.Schedule = []scenarios.Departure{hold}
		events := runner.Run(program, sc, runner.Options{}).Events
		// Up to the hold the runs are the same, so the plain one shows what the turn would have done.
		at := slices.IndexFunc(events, func(e *replay.Event) bool { return e.Type == replay.Faulted })
		if at < 0 || plain[at].Actor != hold.Hold.StandIn.Name || plain[at].At != events[at].At {
			t.Errorf("%s struck no write", hold)
			continue
		}
		next := slices.IndexFunc(events[at+1:], func(e *replay.Event) bool { return e.Actor == plain[at].Actor })
		if write := events[at+1+next]; write.At == plain[at].At && write.Call.Ref == plain[at].Call.Ref {
			t.Errorf("%s did not delay %s", hold, write)
		}
	}
}
