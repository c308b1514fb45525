// Command simrun runs scenarios against reconsim's bundled controllers. In a project that
// "simrun init" has set up, it builds that project's controllers and hands over to them.
package main

import (
	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(bundled.Options()...) }
