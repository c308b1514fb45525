package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/host/container"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/scenarios"
)

// diskPrefix names this process's temporary folders. It is drawn before any run seeds the source.
var diskPrefix, disks = "reconsim-" + rand.Text()[:10], new(atomic.Int64)

// mainProgram is called outside any bubble.
func (r *Registration) mainProgram(sc *scenarios.Scenario, spec scenarios.Controller) (engine.Program, error) {
	if len(r.AddToScheme) > 0 {
		return engine.Program{}, errors.New("sim.Scheme is not for a sim.Main, which builds its own")
	}
	given, err := container.Of(spec, sc.Objects)
	if err != nil {
		return engine.Program{}, err
	}
	prepareForMains()
	addCredentials(&given)
	temp, err := filepath.Abs(os.TempDir())
	return engine.Program{Main: true, Run: func(ctx context.Context, process *engine.Process) error {
		disk := container.NewDisk(given.Files, filepath.Join(temp, fmt.Sprint(diskPrefix, "-", disks.Add(1))))
		p := newPod(ctx, r, process, given, disk)
		process.Attach(p)
		return p.run()
	}}, err
}

// run calls main, and returns once that has.
func (p *pod) run() error {
	p.isFirst = p.registration.past.begin(p)
	p.process.AtEndOfRun(p.disk.Remove)
	if err := p.takeOverProcess(); err != nil {
		return engine.Invalid(err)
	}
	context.AfterFunc(p.ctx, p.terminate)
	defer func() {
		if value := recover(); value != nil {
			p.Panicked(value)
		}
	}()
	p.registration.Main()
	return p.ending(0)
}

// Exit implements [exact.Pod].
func (p *pod) Exit(status int) {
	p.process.Exit(p.ending(status))
	runtime.Goexit()
}

// Panicked implements [exact.Pod].
func (p *pod) Panicked(value any) {
	stack := bubble.Frames(string(debug.Stack()))
	parses := func(frame string) bool { return strings.Contains(frame, "flag.(*FlagSet).Parse ") }
	switch err, isError := value.(error); {
	case isError && len(stack) > 0 && slices.ContainsFunc(stack[:min(len(stack), 3)], parses):
		p.said.note(err.Error(), true)
		p.process.Exit(p.ending(2))
	case p.failsByItself():
		p.blamePackageState(fmt.Sprintf("panicked with %q, at %s", fmt.Sprint(value), callsite.InStack(stack)))
	default:
		engine.NotePanic(value)
		p.process.Exit(engine.ErrPanicked)
	}
}

// ending says what it means that the program has ended with a status.
func (p *pod) ending(status int) error {
	if status == 0 && (p.called.Load() || p.ctx.Err() != nil) {
		return nil
	}
	how := fmt.Sprintf("exited with status %d", status)
	if said := p.said.last(); said != "" {
		how += " after it said: " + said
	}
	switch {
	case p.failsByItself():
		p.blamePackageState(how)
	case p.process.Life() == 1 && p.process.SettingUp():
		return engine.Invalid(errors.New("while starting, its main " + how))
	}
	return errors.New("its main " + how)
}

// failsByItself reports whether a main that has started before is failing with no word from the cluster.
// It has been given the same as then, so only what that start left behind can be the reason.
func (p *pod) failsByItself() bool { return !p.isFirst && !p.called.Load() && !p.process.Excused() }

func (p *pod) blamePackageState(how string) {
	p.process.NotModelled(fmt.Sprintf("starting %s afresh. Called again in one process, its main %s. "+
		"Package-level state outlives a crash and a run", p.process.Name(), how))
}

// podBackend notes that a main has reached the cluster.
type podBackend struct {
	namedBackend
	pod *pod
}

func (b podBackend) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	if !b.pod.called.Swap(true) {
		b.pod.registration.past.worked(b.pod)
	}
	return b.namedBackend.Call(ctx, req)
}

// currentPod returns the calling goroutine's pod, or nil.
func currentPod() *pod {
	p, _ := engine.Attached().(*pod)
	return p
}

func findPod() exact.Pod {
	if p := currentPod(); p != nil {
		return p
	}
	return nil
}
