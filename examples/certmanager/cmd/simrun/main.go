// Command simrun is reconsim's command with cert-manager linked in.
package main

import (
	"github.com/reconsim/reconsim/examples/certmanager"
	"github.com/reconsim/reconsim/sim"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(sim.Main("cert-manager", certmanager.Main)) }
