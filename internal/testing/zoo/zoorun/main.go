// Command zoorun is simrun with the zoo's controllers linked in.
package main

import (
	"github.com/reconsim/reconsim/internal/testing/zoo"
	"github.com/reconsim/reconsim/sim/cli"
)

func main() { cli.Main(zoo.Options()...) }
