package host

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/host/container"
)

// pod is one life of a program's own main. On the exact runtime it stands in for the operating system.
type pod struct {
	// ctx ends when the program is told to stop.
	ctx          context.Context //nolint:containedctx // Main takes no context.
	registration *Registration
	process      *engine.Process
	env          *Env
	given        container.Container
	disk         *container.Disk
	said         lastWords
	isFirst      bool
	// called is set once it has made a call to the cluster.
	called atomic.Bool
	// vouchedFor counts the transports to the simulator that client-go is about to make.
	vouchedFor atomic.Int32
	// mounted holds, by folder, the resourceVersion of the Secret that is in it.
	mounted sync.Map

	mu        sync.Mutex
	variables map[string]string
	notified  []subscription
	queues    map[string]int
	// failures holds the last error that each pass has logged.
	failures map[*engine.Pass]error
}

func newPod(ctx context.Context, r *Registration, process *engine.Process, given container.Container, disk *container.Disk) *pod {
	p := &pod{
		ctx: ctx, registration: r, process: process, given: given, disk: disk,
		variables: map[string]string{
			"HOME": "/", "HOSTNAME": given.Hostname, "KUBERNETES_SERVICE_HOST": apiHost, "KUBERNETES_SERVICE_PORT": "443",
		},
		queues: map[string]int{}, failures: map[*engine.Pass]error{},
	}
	maps.Copy(p.variables, given.Env)
	p.env = &Env{process: process, backend: podBackend{namedBackend{process}, p}, scheme: clientgoscheme.Scheme, namespace: given.Namespace}
	return p
}

func (p *pod) lock() (unlock func()) {
	p.mu.Lock()
	return p.mu.Unlock
}

// Hostname implements [exact.Pod].
func (p *pod) Hostname() string { return p.given.Hostname }

// LookupEnv implements [exact.Pod].
func (p *pod) LookupEnv(key string) (string, bool) {
	defer p.lock()()
	value, isSet := p.variables[key]
	return value, isSet
}

// Setenv implements [exact.Pod].
func (p *pod) Setenv(key, value string) {
	defer p.lock()()
	p.variables[key] = value
}

// Unsetenv implements [exact.Pod].
func (p *pod) Unsetenv(key string) {
	defer p.lock()()
	delete(p.variables, key)
}

// Environ implements [exact.Pod].
func (p *pod) Environ() (entries []string) {
	defer p.lock()()
	for _, key := range slices.Sorted(maps.Keys(p.variables)) {
		entries = append(entries, key+"="+p.variables[key])
	}
	return entries
}

// Path implements [exact.Pod].
func (p *pod) Path(name string, writes bool) string {
	actual, err := p.disk.Path(name, writes)
	if err != nil || p.refreshMounts(name) != nil {
		return "" // No file has this name, so the call fails.
	}
	return actual
}

// refreshMounts brings a Secret's files up to date when one of them is asked for.
func (p *pod) refreshMounts(name string) error {
	for _, mount := range p.given.Secrets {
		if !mount.Holds(name) {
			continue
		}
		secret, found := p.process.Mounted("secrets", p.given.Namespace, mount.Name).(*corev1.Secret)
		if !found {
			continue
		}
		if shown, _ := p.mounted.Swap(mount.Folder, secret.ResourceVersion); shown != secret.ResourceVersion {
			return p.disk.Write(mount.Files(secret))
		}
	}
	return nil
}

// Refuse implements [exact.Pod].
func (p *pod) Refuse(what string) error {
	p.process.NotModelled(what)
	return fmt.Errorf("reconsim does not model %s", what)
}

type subscription struct {
	to      chan<- os.Signal
	signals []os.Signal
}

// Notify implements [exact.Pod].
func (p *pod) Notify(c chan<- os.Signal, signals []os.Signal) {
	unlock := p.lock()
	p.notified = append(p.notified, subscription{c, signals})
	unlock()
	if p.ctx.Err() != nil {
		p.terminate()
	}
}

// StopNotifying implements [exact.Pod].
func (p *pod) StopNotifying(c chan<- os.Signal) {
	defer p.lock()()
	p.notified = slices.DeleteFunc(p.notified, func(s subscription) bool { return s.to == c })
}

// terminate sends SIGTERM, once, to each channel that takes it. One that takes only an interrupt gets that, since
// its goroutines cannot be killed.
func (p *pod) terminate() {
	defer p.lock()()
	for _, s := range p.notified {
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
			if len(s.signals) > 0 && !slices.Contains(s.signals, signal) {
				continue
			}
			select {
			case s.to <- signal:
			default:
			}
			break
		}
	}
	p.notified = nil
}

// Listen implements [exact.Pod].
func (p *pod) Listen(network, address string) (net.Listener, error) {
	var addr net.Addr = &net.UnixAddr{Net: network, Name: address}
	if network != "unix" {
		host, portText, err := net.SplitHostPort(address)
		if err != nil {
			return nil, &net.OpError{Op: "listen", Net: network, Err: err}
		}
		port, _ := strconv.Atoi(portText)
		tcp := &net.TCPAddr{IP: net.ParseIP(host), Port: port}
		if tcp.IP == nil {
			tcp.IP = net.IPv6unspecified
		}
		if port == 0 {
			tcp.Port = anyPort
		}
		addr = tcp
	}
	ctx, cancel := context.WithCancel(p.ctx)
	return idleListener{ctx.Done(), cancel, addr}, nil
}

// anyPort is what a listener gets that asks for any.
const anyPort = 32768

// idleListener is a port to which nobody connects.
type idleListener struct {
	closed <-chan struct{}
	cancel context.CancelFunc
	addr   net.Addr
}

func (l idleListener) Accept() (net.Conn, error) {
	<-l.closed
	return nil, net.ErrClosed
}

func (l idleListener) Close() error {
	l.cancel()
	return nil
}

func (l idleListener) Addr() net.Addr { return l.addr }
