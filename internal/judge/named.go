package judge

import (
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/scenarios"
)

var builtIn = map[string]func(scenarios.Fields, *kindNames) (invariants.Invariant, error){}
