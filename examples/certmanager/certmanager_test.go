package certmanager_test

import (
	"testing"

	"github.com/reconsim/reconsim/examples/certmanager"
	"github.com/reconsim/reconsim/sim"
)

func TestRenewal(t *testing.T) { sim.Test(t, "*.yaml", sim.Main("cert-manager", certmanager.Main)) }
