// Command simrun runs scenarios against reconsim's bundled controllers. For your own
// controllers, "simrun init" writes a main like this one.
package main

import (
	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(bundled.Options()...) }
