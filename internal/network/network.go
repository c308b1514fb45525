// Package network is what a controller reaches besides the API server: its pods, its Services and outside hosts.
//
// A scenario's answers and a test's handlers play those. Each request is a call of the run, which is logged and
// which faults can strike. Handlers run on goroutines that descend from the caller's, never on the scheduler's.
package network

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Caller is one life of a controller.
type Caller interface {
	// Exchange makes a call. Unless a fault refuses it, or the API server refuses req, which may be nil, do carries
	// it out. It returns the failure that was logged, and whether that is do's own. An error means that no answer came.
	// content is what the log leaves out. It puts in order the calls that are made at once and look alike.
	Exchange(ctx context.Context, call *replay.Call, req *apiserver.Request, content string, do func() *Failure) (
		failure *Failure, own bool, err error)
	// Crashed reports whether it has been cut off.
	Crashed() bool
	NotModelled(what string)
	// Misused makes the run invalid.
	Misused(what string)
}

// Failure is the outcome of a call that did not succeed.
type Failure = apierrors.StatusError

func failed(code int, reason, format string, args ...any) *Failure {
	return &Failure{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: int32(code), Reason: metav1.StatusReason(reason),
		Message: fmt.Sprintf(format, args...),
	}}
}

// Server is what answers in one pod, or at one host. Port 0 stands for any.
type Server struct {
	HTTP map[int]http.Handler
	TCP  map[int]func(net.Conn)
	Exec func(Command) int
	Log  func(container string) string
}

// Command is one exec.
type Command struct {
	Container      string
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Servers are a test's handlers for one run.
type Servers struct {
	pods  []podServer
	hosts []hostServer
	err   error
}

type podServer struct {
	selector labels.Selector
	start    func(*corev1.Pod) Server
}

type hostServer struct {
	pattern string
	Server
}

// AddPods has start called for each run of the containers of a pod that the selector selects.
func (s *Servers) AddPods(selector string, start func(*corev1.Pod) Server) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		s.err = fmt.Errorf("sim.Network: the selector %q: %w", selector, err)
		return
	}
	s.pods = append(s.pods, podServer{parsed, start})
}

// AddHost adds an outside host.
func (s *Servers) AddHost(pattern string, server Server) {
	if _, _, err := net.SplitHostPort(pattern); err == nil || pattern == "" || strings.Contains(pattern, "/") {
		s.err = fmt.Errorf("sim.Network: the host %q must be just a name or an address, with no port or path", pattern)
	}
	s.hosts = append(s.hosts, hostServer{strings.ToLower(pattern), server})
}

// Network is that of one run. It is safe for concurrent use.
type Network struct {
	answers []answer
	servers Servers
	seed    int64
	records records

	// mu guards the rest. It is never held while a handler runs.
	mu sync.Mutex
	directory
	open []*conn
}

// On reports whether a scenario's runs have a network. In format 1 that takes something to answer, or the switch.
func On(sc *scenarios.Scenario, hasServers bool) bool {
	on := sc.Version >= 2 || hasServers || len(sc.Answers) > 0
	for name, given := range sc.StandIns {
		if strings.EqualFold(name, standin.Network) && !given {
			return false
		}
		on = on || strings.EqualFold(name, standin.Network)
	}
	return on
}

// New returns a network that knows nothing of the cluster until it observes its changes.
func New(answers []scenarios.Answer, setups []func(*Servers), seed int64) (n *Network, err error) {
	n = &Network{answers: compile(answers), seed: seed, directory: newDirectory()}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the function given to sim.Network panicked: %v", value)
		}
	}()
	for _, setup := range setups {
		setup(&n.servers)
	}
	return n, n.servers.err
}

// Observe must be given every change to the store. It calls waking before it ends any connection.
func (n *Network) Observe(change apiserver.Change, waking func()) {
	n.mu.Lock()
	n.observe(change)
	idle := len(n.open) == 0
	n.mu.Unlock()
	if !idle {
		n.hangUp(func(c *conn) bool { return !n.runs(c.to) }, waking)
	}
}

// HangUp ends a caller's connections, or with nil everyone's.
func (n *Network) HangUp(caller Caller) {
	n.hangUp(func(c *conn) bool { return caller == nil || c.caller == caller }, func() {})
}

func (n *Network) hangUp(ends func(*conn) bool, waking func()) {
	n.mu.Lock()
	ended := slices.DeleteFunc(slices.Clone(n.open), func(c *conn) bool { return !ends(c) })
	n.mu.Unlock()
	for _, c := range ended {
		waking()
		_ = c.Close() // It cannot fail.
	}
}

// guarded runs a test's handler. A panic there is the test's mistake, and not the controller's.
func guarded(caller Caller, handle func()) (finished bool) {
	defer func() {
		if value := recover(); value != nil && value != http.ErrAbortHandler { //nolint:errorlint // As net/http does.
			stack := bubble.Frames(string(debug.Stack()))
			own := slices.IndexFunc(stack, func(frame string) bool { return !strings.Contains(frame, "/internal/network.") })
			caller.Misused(fmt.Sprintf("a handler of sim.Network panicked: %v, in %s", value, stack[max(own, 0)]))
		}
	}()
	handle()
	return true
}
