// Package examples runs other people's controllers in reconsim, unmodified. Each folder has the glue and the
// scenarios for one of them.
package examples

import (
	"github.com/reconsim/reconsim/examples/descheduler"
	"github.com/reconsim/reconsim/examples/drain"
	"github.com/reconsim/reconsim/examples/kuberay"
	"github.com/reconsim/reconsim/examples/leaderworkerset"
	"github.com/reconsim/reconsim/examples/nodelifecycle"
	"github.com/reconsim/reconsim/sim"
)

// Controllers registers them all.
func Controllers() []sim.Option {
	return []sim.Option{
		sim.Manager("kuberay", kuberay.Setup),
		sim.Manager("leaderworkerset", leaderworkerset.Setup),
		sim.Process("descheduler", descheduler.Run),
		sim.Process("nodelifecycle", nodelifecycle.Run),
		sim.Process("drain", drain.Run),
	}
}
