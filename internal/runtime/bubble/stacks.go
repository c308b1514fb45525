package bubble

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Goroutine is one goroutine in a stack dump.
type Goroutine struct {
	// State is the runtime's word for it, such as "sleep" or "sync.Mutex.Lock".
	State string
	// Owner is the name of the [Owner] that started it, if any.
	Owner   string
	durable bool
	trace   string
}

// Running reports whether it is using the processor, or wants to.
func (g Goroutine) Running() bool { return g.State == "running" || g.State == "runnable" }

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

var (
	machinery = regexp.MustCompile(`^(created by )?(panic$|runtime[./]|internal/|k8s.io/apimachinery/pkg/util/runtime\.|github.com/reconsim/reconsim/internal/(runtime/bubble|engine|steps|host|kube/clients|runner)\.)`)
	header    = regexp.MustCompile(`^goroutine \d+[^[]*\[([^,\]]*?)( \(durable\))?( \(scan\))?(?:, \d+ minutes)?(?:, locked to thread)?(?:, synctest bubble (\d+))?(?: labels:\{(.*)\})?\]:`)
	ownerName = regexp.MustCompile(`"` + ownerLabel + `": "([^"]*)"`)
)

func currentBubble() string {
	buffer := make([]byte, 256)
	_, id := parse(string(buffer[:runtime.Stack(buffer, false)]))
	return id
}

func parse(trace string) (g Goroutine, bubble string) {
	line, _, _ := strings.Cut(trace, "\n")
	match := header.FindStringSubmatch(line)
	if match == nil {
		return Goroutine{}, ""
	}
	g = Goroutine{State: match[1], durable: match[2] != "", trace: trace}
	if owner := ownerName.FindStringSubmatch(match[5]); owner != nil {
		g.Owner = owner[1]
	}
	return g, match[4]
}

// maxDump bounds a dump of all stacks.
const maxDump = 256 << 20

// goroutines returns those in a bubble but the caller, and whether any outside it are at work.
func goroutines(id string) (inside []Goroutine, othersBusy bool) {
	var dump []byte
	for size := 128 << 10; size <= maxDump; size *= 4 {
		dump = make([]byte, size)
		if dump = dump[:runtime.Stack(dump, true)]; len(dump) < size {
			break
		}
	}
	for _, trace := range strings.Split(string(dump), "\n\n")[1:] {
		g, bubble := parse(trace)
		switch {
		case strings.Contains(trace, "reconsim/internal/runtime/bubble.(*watchdog)") || strings.Contains(trace, "reconsim/internal/runtime/bubble.(*Bubble).open"):
		case bubble == id:
			inside = append(inside, g)
		case g.Running() || g.State == "syscall":
			othersBusy = true
		}
	}
	return inside, othersBusy
}

func onlyLocksBlock(inside []Goroutine) bool {
	return slices.ContainsFunc(inside, func(g Goroutine) bool { return g.StopsClock() }) &&
		!slices.ContainsFunc(inside, func(g Goroutine) bool { return g.StopsClock() && !g.WaitsForLock() })
}
