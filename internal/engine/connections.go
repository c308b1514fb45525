package engine

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// connectionError returns the error that package net gives for a connection that is refused or reset.
// Its addresses are set aside for documentation.
func connectionError(how string) error {
	server := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 443}
	if how == words.Refused {
		return &net.OpError{Op: "dial", Net: "tcp", Addr: server, Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	}
	pod := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 2), Port: 49152}
	return &net.OpError{Op: "read", Net: "tcp", Source: pod, Addr: server, Err: os.NewSyscallError("read", syscall.ECONNRESET)}
}

// breakConnection gives the caller an error in place of an answer, and returns what the log has in its place.
func (c *call) breakConnection(how string) *apiserver.Response {
	c.broken = connectionError(how)
	status := metav1.Status{Code: replay.CodeNoConnection, Reason: "ConnectionReset", Message: c.broken.Error()}
	if how == words.Refused {
		status.Reason = "ConnectionRefused"
	}
	return &apiserver.Response{Code: replay.CodeNoConnection, Err: &apierrors.StatusError{ErrStatus: status}}
}

// reconnectTime is the longest that an informer waits before it tries its watch again.
const reconnectTime = time.Minute

func (e *engine) armOutage(from origin, step scenarios.Step) error {
	f := &fault{kind: "outage", origin: from, outage: step.Outage, controller: step.Outage.Controller}
	if step.Outage.Before != nil {
		before := *step.Outage.Before
		before.Controller = cmp.Or(before.Controller, f.controller)
		return e.armOnCall(f, before, 1)
	}
	e.arm(f, 1, 1)
	switch {
	case e.DryRun:
	case len(e.controllers) == 0: // As a departure, it strikes when the steps begin.
		e.after(warmUp, func() { e.beginOutage(f) })
	default:
		e.beginOutage(f)
	}
	return nil
}

func (e *engine) beginOutage(f *fault) {
	d := time.Duration(f.outage.For)
	f.until = e.now() + min(d, longestTime)
	e.logFault(f, &replay.Event{
		Type: replay.Faulted, Actor: cmp.Or(f.controller, replay.ScenarioActor),
		Fault: &replay.Fault{Kind: f.kind, For: d, Text: fmt.Sprintf("the API server cannot be reached for %s", f.outage.For)},
	})
	e.settling.Disturb(f.until + reconnectTime)
	e.mu.Lock()
	e.outages = append(e.outages, f)
	e.mu.Unlock()
	for _, s := range slices.Clone(e.openStreams()) {
		if f.cutsOff(s.process) {
			f.met.Store(true)
			s.drop()
			e.willWake(cause{})
			s.Stop()
			e.rest() // One at a time, since each informer draws its backoff from the global source.
		}
	}
}

func (f *fault) cutsOff(p *Process) bool {
	return cmp.Or(f.controller, p.Name()) == p.Name() && !p.isTest()
}

// Dial returns the error of connecting to the API server during an outage, and otherwise nil.
func (p *Process) Dial() (err error) {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.outages {
		if e.now() < f.until && f.cutsOff(p) && !p.shuttingDown.Load() {
			f.met.Store(true)
			p.unreachableUntil = max(p.unreachableUntil, f.until)
			err = connectionError(words.Refused)
		}
	}
	return err
}

// excused reports whether a fault may be the reason why a process exits now.
func (p *Process) excused() bool {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.now() < p.excusedUntil || p.unreachableUntil > 0 && e.now() < p.unreachableUntil+excuse
}

// refuseConnection answers a call that an outage keeps from the server.
func (e *engine) refuseConnection(c *call) {
	if c.plan.refusal != nil {
		c.plan.refusal.times++ // It waits for a call that gets through.
	}
	e.finish(c, &apiserver.Response{}, c.breakConnection(words.Refused))
}
