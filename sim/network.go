package sim

import (
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/network"
	"github.com/reconsim/reconsim/internal/runner"
)

// Network has Go code play pods and outside hosts, where a scenario's fixed answers are not enough.
// setup is called at the start of each run, so what it makes lasts for that run, through controllers' crashes.
func Network(setup func(Servers)) Option {
	return func(p *runner.Program) {
		p.Servers = append(p.Servers, func(servers *network.Servers) { setup(Servers{servers}) })
	}
}

// Servers says what answers where in one run.
type Servers struct{ servers *network.Servers }

// Pods has the pods that a label selector selects answer while they run. start is called when a pod is
// first reached, and again after each restart of its containers, so what it makes is that pod's memory.
func (s Servers) Pods(selector string, start func(*corev1.Pod) Server) {
	s.servers.AddPods(selector, func(pod *corev1.Pod) network.Server { return start(pod).internal() })
}

// Host has a name or an address outside the cluster answer. In it, "*" stands for any text.
func (s Servers) Host(name string, server Server) { s.servers.AddHost(name, server.internal()) }

// Server is what answers in one pod, or at one host. Its functions run on virtual time.
type Server struct {
	// HTTP serves ports in the clear and over TLS. Port 0 stands for any.
	HTTP map[int]http.Handler
	// TCP serves ports with any other protocol. The connection is closed when the function returns.
	TCP map[int]func(net.Conn)
	// Exec runs a command in a pod, and returns its exit code.
	Exec func(Command) int
	// Log returns all that a pod's container has logged.
	Log func(container string) string
}

// Command is one exec. The caller gets its output once it has ended.
type Command struct {
	Container      string
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

func (s Server) internal() network.Server {
	server := network.Server{HTTP: s.HTTP, TCP: s.TCP, Log: s.Log}
	if s.Exec != nil {
		server.Exec = func(command network.Command) int { return s.Exec(Command(command)) }
	}
	return server
}
