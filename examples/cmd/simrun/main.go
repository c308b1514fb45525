// Command simrun is reconsim's command with the example controllers linked in.
package main

import (
	"github.com/reconsim/reconsim/examples"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(examples.Controllers()...) }
