package bench

import (
	"context"
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/runtime/cputime"
	"github.com/reconsim/reconsim/sim"
)

// cost is the mean processor time of work, after one call to warm up.
func cost(times int, work func()) time.Duration {
	work()
	start := cputime.Used()
	for range times {
		work()
	}
	return (cputime.Used() - start) / time.Duration(times)
}

// compare reports the cost of work as a multiple of its peer's.
func compare(b *testing.B, work, peer time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(work.Seconds()*1e3, "ms")
	b.ReportMetric(peer.Seconds()*1e3, "peer-ms")
	b.ReportMetric(float64(work)/float64(peer), "times-the-time")
}

func BenchmarkLeaderElection(b *testing.B) {
	scenario := parse(b, fourParents+"steps: [settle]")
	scenario.Version = 2
	with := func(elects bool) time.Duration {
		controller := sim.Manager("c", setUpParents, sim.ManagerOptions(func(options *manager.Options) { options.LeaderElection = elects }))
		return cost(200, func() { run(b, scenario, controller) })
	}
	compare(b, with(true), with(false))
}

func BenchmarkNamedQueues(b *testing.B) {
	scenario := parse(b, "version: 2\ncontrollers: [c]\nsteps: [{wait: 48h}]")
	with := func(names ...string) time.Duration {
		process := sim.Process("c", func(ctx context.Context, env sim.Env) error {
			for _, name := range names {
				queue := workqueue.NewTypedRateLimitingQueueWithConfig(
					workqueue.DefaultTypedControllerRateLimiter[string](), workqueue.TypedRateLimitingQueueConfig[string]{Name: name})
				defer queue.ShutDown()
			}
			err := podCalls(ctx, env.Client(), 1)
			<-ctx.Done()
			return err
		})
		return cost(5, func() { run(b, scenario, process) })
	}
	compare(b, with("a", "b", "c"), with("", "", ""))
}
