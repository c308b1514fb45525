// Command zoorun is simrun with the zoo's controllers linked in.
package main

import (
	"slices"

	"github.com/reconsim/reconsim/internal/testing/zoo"
	"github.com/reconsim/reconsim/internal/testing/zoo/world"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(slices.Concat(zoo.Options(), world.Options())...) }
