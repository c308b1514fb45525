package network

import (
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/scenarios"
)

type answer struct {
	scenarios.Answer
	selector labels.Selector
}

func compile(given []scenarios.Answer) (answers []answer) {
	for _, a := range given {
		if selector, err := labels.Parse(a.Selector); err == nil { // Validating the scenario has refused any other.
			answers = append(answers, answer{a, selector})
		}
	}
	return answers
}

// matches takes "*" for any text.
func matches(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func (a answer) isFrom(p *peer) bool {
	if p.pod == nil {
		return a.Host != "" && matches(strings.ToLower(a.Host), p.host)
	}
	return a.Host == "" && (a.Namespace == "" || a.Namespace == p.pod.Namespace) &&
		a.selector.Matches(labels.Set(p.pod.Labels))
}

// answersAt reports whether the scenario or the test plays a host. Such a name stands before any in the cluster.
func (n *Network) answersAt(host string) bool {
	return slices.ContainsFunc(n.answers, func(a answer) bool { return a.isFrom(&peer{host: host}) }) ||
		slices.ContainsFunc(n.servers.hosts, func(h hostServer) bool { return matches(h.pattern, host) })
}

// offer is all that one peer has to say. The scenario's answers come before the test's handlers.
type offer struct {
	answers []answer
	servers []Server
}

// offerOf may start a pod's handlers.
func (n *Network) offerOf(caller Caller, p *peer) (o offer) {
	for _, a := range n.answers {
		if a.isFrom(p) {
			o.answers = append(o.answers, a)
		}
	}
	for _, h := range n.servers.hosts {
		if p.pod == nil && matches(h.pattern, p.host) {
			o.servers = append(o.servers, h.Server)
		}
	}
	for i, s := range n.servers.pods {
		if p.pod == nil || !s.selector.Matches(labels.Set(p.pod.Labels)) {
			continue
		}
		started := n.started(p.run, i)
		started.once.Do(func() { guarded(caller, func() { started.Server = s.start(p.pod.DeepCopy()) }) })
		o.servers = append(o.servers, started.Server)
	}
	return o
}

func (a answer) listensAt(port int) bool { return a.HTTP != "" && (a.Port == 0 || a.Port == port) }

// listener says what is at a port: a raw handler, or else perhaps HTTP. One for that very port comes first.
func (o offer) listener(port int) (raw func(net.Conn), isHTTP bool) {
	for _, at := range []int{port, 0} {
		if slices.ContainsFunc(o.answers, func(a answer) bool { return a.HTTP != "" && a.Port == at }) {
			return nil, true
		}
		for _, s := range o.servers {
			if s.TCP[at] != nil || s.HTTP[at] != nil {
				return s.TCP[at], s.TCP[at] == nil
			}
		}
	}
	return nil, false
}

// handler returns what answers a request, or nil.
func (o offer) handler(port int, r *http.Request) http.Handler {
	for _, a := range o.answers {
		if a.listensAt(port) && (matches(a.HTTP, r.URL.Path) || matches(a.HTTP, r.Method+" "+r.URL.Path)) {
			return a
		}
	}
	for _, at := range []int{port, 0} {
		for _, s := range o.servers {
			if s.HTTP[at] != nil {
				return s.HTTP[at]
			}
		}
	}
	return nil
}

func (a answer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if json.Valid([]byte(a.Body)) {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
	_, _ = io.WriteString(w, a.Body) // It writes to memory.
}

func (a answer) isIn(container string) bool { return a.Container == "" || a.Container == container }

// exec returns what runs a command, or nil.
func (o offer) exec(container string, args []string) func(Command) int {
	for _, a := range o.answers {
		if a.Exec != "" && a.isIn(container) && matches(a.Exec, strings.Join(args, " ")) {
			return func(c Command) int {
				_, _ = io.WriteString(c.Stdout, a.Stdout) // These write to memory.
				_, _ = io.WriteString(c.Stderr, a.Stderr)
				return a.ExitCode
			}
		}
	}
	for _, s := range o.servers {
		if s.Exec != nil {
			return s.Exec
		}
	}
	return nil
}

// log returns what gives a container's log, or nil.
func (o offer) log(container string) func(string) string {
	for _, a := range o.answers {
		if a.Log != "" && a.isIn(container) {
			return func(string) string { return a.Log }
		}
	}
	for _, s := range o.servers {
		if s.Log != nil {
			return s.Log
		}
	}
	return nil
}
