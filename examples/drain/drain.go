// Package drain runs the code behind kubectl drain.
package drain

import (
	"context"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"

	"github.com/reconsim/reconsim/sim"
)

// Run drains the node that the scenario names. Like a script around kubectl, it tries again after a failure.
func Run(ctx context.Context, env sim.Env) error {
	var config struct{ Node string }
	if err := env.Settings(&config); err != nil {
		return err
	}
	client := kubernetes.NewForConfigOrDie(env.Config())
	attempt := func(ctx context.Context) error {
		helper := &drain.Helper{Ctx: ctx, Client: client, Out: io.Discard, ErrOut: io.Discard,
			IgnoreAllDaemonSets: true, GracePeriodSeconds: -1, EvictErrorRetryDelay: 5 * time.Second}
		node, err := client.CoreV1().Nodes().Get(ctx, config.Node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := drain.RunCordonOrUncordon(helper, node, true); err != nil {
			return err
		}
		return drain.RunNodeDrain(helper, node.Name)
	}
	return wait.PollUntilContextCancel(ctx, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		return env.Pass(ctx, config.Node, attempt) == nil, nil
	})
}
