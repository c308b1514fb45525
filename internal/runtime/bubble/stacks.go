package bubble

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Goroutine is one goroutine in a stack dump.
type Goroutine struct {
	// State is the runtime's word for it, such as "sleep" or "sync.Mutex.Lock".
	State string
	// Owner is the name of the [Owner] that started it, if any.
	Owner   string
	durable bool
	bubble  string
	trace   string
}

// Running reports whether it is using the processor, or wants to.
func (g Goroutine) Running() bool {
	return g.State == "running" || g.State == "runnable" || g.State == "preempted" || strings.HasPrefix(g.State, "GC assist")
}

// WaitsForLock reports whether it is blocked on a mutex.
func (g Goroutine) WaitsForLock() bool {
	return strings.HasPrefix(g.State, "sync.Mutex") || strings.HasPrefix(g.State, "sync.RWMutex")
}

// StopsClock reports whether virtual time has to wait for it.
func (g Goroutine) StopsClock() bool { return !g.durable }

// Stack returns its frames, innermost first.
func (g Goroutine) Stack() []string { return Frames(g.trace) }

// Frames turns a stack trace into lines such as "example.com/web.(*Reconciler).Reconcile (web.go:41)".
// They hold nothing that differs between runs or machines, and leave out the runtime's and our own.
func Frames(trace string) []string {
	var frames []string
	lines := strings.Split(trace, "\n")
	for i := 1; i < len(lines); i++ {
		place, isPlace := strings.CutPrefix(lines[i], "\t")
		if !isPlace {
			continue
		}
		place, _, _ = strings.Cut(place, " +0x")
		function, _, _ := strings.Cut(lines[i-1], " in goroutine ")
		if open := strings.LastIndex(function, "("); open > 0 && strings.HasSuffix(function, ")") {
			function = function[:open]
		}
		if !machinery.MatchString(function) {
			frames = append(frames, fmt.Sprintf("%s (%s)", function, path.Base(place)))
		}
	}
	return frames
}

var machinery = regexp.MustCompile(`^(created by )?(panic$|runtime[./]|internal/|k8s.io/apimachinery/pkg/util/runtime\.|` +
	`github.com/reconsim/reconsim/internal/(runtime/bubble|engine|steps|host|kube/clients|runner)\.)`)
