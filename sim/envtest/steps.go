package envtest

import (
	"errors"

	"github.com/reconsim/reconsim/internal/suite"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
	"github.com/reconsim/reconsim/invariants"
)

// ErrRealClock is returned by what only an environment on virtual time can do.
var ErrRealClock = errors.New("this needs an environment that was started on virtual time")

// virtual returns the environment's cluster, if that is on virtual time.
func (e *Environment) virtual() (*suite.Cluster, error) {
	if plane := controlplane.Of(e.original()); plane != nil && suite.Current() != nil {
		if cluster, ok := plane.Cluster().(*suite.Cluster); ok {
			return cluster, nil
		}
	}
	return nil, ErrRealClock
}

// Step carries out one step of a scenario, written as in a scenario file. The suite's manager is named "manager".
//
//	testEnv.Step("fail: {call: {verb: create, resource: pods}, code: 500}")
//
// A fault never strikes the test's own calls. One that a spec adds ends with it, and fails it if it never fired.
func (e *Environment) Step(step string) error {
	cluster, err := e.virtual()
	if err != nil {
		return err
	}
	return cluster.Step(step)
}

// Invariant adds an invariant, written as in a scenario file. It judges the rest of the spec
// or, if the suite's set-up adds it, every spec. A violation fails the spec.
//
//	testEnv.Invariant("{name: few-pods, calls: {verb: create, resource: pods}, atMost: 3}")
func (e *Environment) Invariant(invariant string) error {
	cluster, err := e.virtual()
	if err != nil {
		return err
	}
	return cluster.Invariant(invariant)
}

// Check is [Environment.Invariant] for one that is written in Go.
func (e *Environment) Check(invariant invariants.Invariant) error {
	cluster, err := e.virtual()
	if err != nil {
		return err
	}
	return cluster.Check(invariant)
}
