package suite

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/reconsim/reconsim/internal/engine"
)

// managerName is what steps and logs call a suite's manager. One that is made while it runs is manager-2.
const managerName = "manager"

// takeOverManagers keeps the managers that the suite makes from listening on sockets and for signals.
func (s *Suite) takeOverManagers() (restore func()) {
	newManager, onSignal, metrics := ctrl.NewManager, ctrl.SetupSignalHandler, metricsserver.DefaultBindAddress
	ctrl.NewManager = func(config *rest.Config, options manager.Options) (manager.Manager, error) {
		if Current() == s {
			if c := s.Serving(config); c != nil {
				return c.newManager(config, options)
			}
		}
		return newManager(config, options)
	}
	ctrl.SetupSignalHandler = func() context.Context {
		if Current() == s {
			return context.Background() // The test framework, outside, takes the signals.
		}
		return onSignal()
	}
	metricsserver.DefaultBindAddress = "0" // For a manager that manager.New makes.
	return func() {
		ctrl.NewManager, ctrl.SetupSignalHandler, metricsserver.DefaultBindAddress = newManager, onSignal, metrics
	}
}

var errNoRestart = errors.New("it crashed, and only a manager that StartManager has set up can start again")

// once is a program with a single life.
func once(run func(context.Context, *engine.Process)) func(context.Context, *engine.Process) error {
	var ran atomic.Bool
	return func(ctx context.Context, p *engine.Process) error {
		if ran.Swap(true) {
			return errNoRestart
		}
		run(ctx, p)
		return nil
	}
}

// ownManager is a hosted manager that the suite sets up and starts itself.
type ownManager struct {
	*servingManager
	started atomic.Bool
	start   chan context.Context
	ended   chan error
}

func (c *Cluster) newManager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	m := &ownManager{start: make(chan context.Context, 1), ended: make(chan error, 1)}
	failed := make(chan struct{})
	run := func(life context.Context, p *engine.Process) {
		select {
		case <-life.Done():
		case <-failed:
		case ctx := <-m.start:
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			// A real manager outlives its API server, so one that is cut off returns only when the suite stops it.
			if err := c.run(ctx, p, m.servingManager); life.Err() == nil {
				m.ended <- err
				return
			}
		}
		close(m.ended)
	}
	var p *engine.Process
	c.suite.session.Do(func() { p = c.live.Launch(managerName, engine.Program{Manager: true, Run: once(run)}) })
	var err error
	if m.servingManager, err = newServingManager(p, c.connected(config), options); err != nil {
		close(failed)
		return nil, err
	}
	return m, nil
}

// connected returns a config that is served in memory, although it may have been read from a kubeconfig.
func (c *Cluster) connected(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	c.Connect(config)
	return config
}

func (m *ownManager) Start(ctx context.Context) error {
	if m.started.Swap(true) {
		return errors.New("manager already started")
	}
	m.start <- ctx
	err, stopped := <-m.ended
	if !stopped {
		<-ctx.Done()
	}
	return err
}

// StartManager starts a manager that is made and set up anew after each crash. restart crashes it, and waits for that.
func (c *Cluster) StartManager(
	config *rest.Config, options manager.Options, setup func(manager.Manager) error,
) (restart func() error, err error) {
	var awaited atomic.Bool
	setUp := make(chan error, 1)
	run := func(ctx context.Context, p *engine.Process) error {
		mgr, err := newServingManager(p, config, options)
		if err == nil {
			err = setup(mgr)
		}
		if awaited.Swap(false) {
			if setUp <- err; err != nil {
				return nil
			}
		}
		if err != nil {
			return err
		}
		return c.run(ctx, p, mgr)
	}
	var name string
	restart = func() error {
		awaited.Store(true)
		if err := c.Step("crash: {controller: " + name + "}"); err != nil {
			return err
		}
		select {
		case err := <-setUp:
			return err
		case <-time.After(restartPatience):
			return fmt.Errorf("%s was not running, or has not been set up after %s", name, restartPatience)
		}
	}
	awaited.Store(true)
	c.suite.session.Do(func() { name = c.live.Launch(managerName, engine.Program{Manager: true, Run: run}).Name() })
	return restart, <-setUp
}

const restartPatience = 10 * time.Minute

func (c *Cluster) run(ctx context.Context, p *engine.Process, mgr *servingManager) error {
	defer mgr.serve(c.suite)()
	c.suite.session.Do(func() { c.live.Syncs(p) })
	return mgr.Start(ctx)
}
