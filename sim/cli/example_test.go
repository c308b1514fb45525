package cli_test

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/sim"
	"github.com/reconsim/reconsim/sim/cli"
)

// This is the whole main function of a simrun with one controller linked in.
// It has no output to check, since Main exits; cmd/simrun's scripts run such a program.
func ExampleMain() {
	cli.Main(sim.Process("janitor", func(ctx context.Context, env sim.Env) error {
		finished := metav1.ListOptions{FieldSelector: "status.phase=Succeeded"}
		return env.Clientset().CoreV1().Pods("default").DeleteCollection(ctx, metav1.DeleteOptions{}, finished)
	}))
}
