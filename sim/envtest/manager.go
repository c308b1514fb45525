package envtest

import (
	"context"
	"errors"
	"sync"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// restartable is a manager that StartManager started.
type restartable struct {
	restart, stop func() error
}

// started holds each environment's restartable managers, for which controller-runtime's type has no field.
var started struct {
	sync.Mutex
	managers map[*Environment][]*restartable
}

// StartManager makes a manager, calls setup with it, and runs it until the environment stops. Unlike one that the
// suite starts itself, it can start again, with a new call of setup: after a crash step or [Environment.RestartManager].
func (e *Environment) StartManager(options manager.Options, setup func(manager.Manager) error) error {
	if e.Config == nil {
		return errors.New("the environment has not been started")
	}
	m := &restartable{}
	var err error
	if cluster, notVirtual := e.virtual(); notVirtual == nil {
		m.restart, err = cluster.StartManager(e.Config, options, setup)
		m.stop = func() error { return nil } // It ends with its cluster.
	} else {
		m.restart = func() error { return errors.Join(m.stop(), e.runOnRealClock(m, options, setup)) }
		err = e.runOnRealClock(m, options, setup)
	}
	if err != nil {
		return err
	}
	started.Lock()
	defer started.Unlock()
	if started.managers == nil {
		started.managers = map[*Environment][]*restartable{}
	}
	started.managers[e] = append(started.managers[e], m)
	return nil
}

func (e *Environment) runOnRealClock(m *restartable, options manager.Options, setup func(manager.Manager) error) error {
	options.Controller.SkipNameValidation = new(true) // controller-runtime remembers the names of the last life.
	if server, ok := options.WebhookServer.(*webhook.DefaultServer); ok {
		options.WebhookServer = webhook.NewServer(server.Options)
	}
	mgr, err := ctrl.NewManager(e.Config, options)
	if err != nil {
		return err
	}
	if err := setup(mgr); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	m.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	return nil
}

// RestartManager ends the managers that [Environment.StartManager] started, and returns once they are set up anew.
// On virtual time they crash. On the real clock they shut down.
func (e *Environment) RestartManager() error {
	started.Lock()
	managers := started.managers[e]
	started.Unlock()
	if len(managers) == 0 {
		return errors.New("no manager has been started with StartManager")
	}
	var problems []error
	for _, m := range managers {
		problems = append(problems, m.restart())
	}
	return errors.Join(problems...)
}

func (e *Environment) stopManagers() error {
	started.Lock()
	managers := started.managers[e]
	delete(started.managers, e)
	started.Unlock()
	var problems []error
	for _, m := range managers {
		problems = append(problems, m.stop())
	}
	return errors.Join(problems...)
}
