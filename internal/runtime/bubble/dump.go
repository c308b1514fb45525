package bubble

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

var (
	// A goroutine's labels are inside the brackets up to Go 1.26, and follow them from 1.27:
	//
	//	goroutine 7 [sleep (durable), synctest bubble 1 labels:{"reconsim": "0.1"}]:
	//	goroutine 7 [sleep (durable), synctest bubble 1] {reconsim: 0.1}:
	header    = regexp.MustCompile(`^goroutine \d+[^[]*\[([^\]{]*)(?: labels:\{(.*)\}\]|\](?: \{(.*)\})?):$`)
	ownerName = regexp.MustCompile(`(?:^|, )"?` + ownerLabel + `"?: ("(?:[^"\\]|\\.)*"|[^,]*)`)
)

// parse reads one goroutine's trace, and reports whether it knew the form of its header.
func parse(trace string) (g Goroutine, ok bool) {
	line, _, _ := strings.Cut(trace, "\n")
	match := header.FindStringSubmatch(line)
	if match == nil {
		return Goroutine{}, false
	}
	status := strings.Split(match[1], ", ")
	g.trace = trace
	g.State, g.durable = strings.CutSuffix(strings.Replace(status[0], " (scan)", "", 1), " (durable)")
	for _, part := range status[1:] {
		if id, found := strings.CutPrefix(part, "synctest bubble "); found {
			g.bubble = id
		}
	}
	if owner := ownerName.FindStringSubmatch(match[2] + match[3]); owner != nil {
		g.Owner = owner[1]
		if unquoted, err := strconv.Unquote(g.Owner); err == nil {
			g.Owner = unquoted
		}
	}
	return g, true
}

// maxDump bounds a dump of all stacks.
const maxDump = 256 << 20

// dumpStacks is a variable so that tests can play another release of Go.
var dumpStacks = func(all bool) string {
	size := 1 << 10
	if all {
		size = 128 << 10
	}
	for ; ; size *= 4 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, all); n < size || !all || size >= maxDump {
			return string(buffer[:n])
		}
	}
}

func currentBubble() string {
	g, _ := parse(dumpStacks(false))
	return g.bubble
}

// snapshot is what all goroutines but the caller were doing at one moment.
type snapshot struct {
	// inside holds those in the bubble, and outside the rest.
	inside, outside []Goroutine
	// unread is set if a goroutine's header had an unknown form.
	unread error
}

func takeSnapshot(bubble string) (s snapshot) {
	for _, trace := range strings.Split(dumpStacks(true), "\n\n")[1:] {
		switch g, ok := parse(trace); {
		case !ok && strings.HasPrefix(trace, "goroutine "):
			line, _, _ := strings.Cut(trace, "\n")
			s.unread = unreadable(fmt.Sprintf("it has the header %q", line))
		case !ok || strings.Contains(trace, "reconsim/internal/runtime/bubble.(*watchdog)"):
		case strings.Contains(trace, "reconsim/internal/runtime/bubble.(*Bubble).open"):
		case g.bubble == bubble:
			s.inside = append(s.inside, g)
		default:
			s.outside = append(s.outside, g)
		}
	}
	return s
}

func (s snapshot) othersBusy() bool {
	return slices.ContainsFunc(s.outside, func(g Goroutine) bool { return g.Running() || g.State == "syscall" })
}

func (s snapshot) onlyLocksBlock() bool {
	return slices.ContainsFunc(s.inside, Goroutine.StopsClock) &&
		!slices.ContainsFunc(s.inside, func(g Goroutine) bool { return g.StopsClock() && !g.WaitsForLock() })
}

func unreadable(why string) error {
	return fmt.Errorf("reconsim cannot read a stack dump of %s, and would miss leaks and locks: %s. "+
		"Upgrade reconsim, or set GOTOOLCHAIN to a release of Go 1.26 or 1.27", runtime.Version(), why)
}

// Supported returns an error if this release of Go writes stack dumps that cannot be read. No run can then be trusted.
var Supported = sync.OnceValue(checkDumps)

func checkDumps() (problem error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	defer forgetMarks()
	defer setDebug("", "tracebacklabels=1")()
	synctest.Test(new(testing.T), func(*testing.T) { problem = findKnownGoroutines() })
	return problem
}

// findKnownGoroutines puts goroutines into the states that matter, and looks for them in a dump.
func findKnownGoroutines() error {
	const owner = "0.1"
	var held sync.Mutex
	held.Lock()
	defer held.Unlock()
	ended := make(chan struct{})
	defer close(ended)
	go func() { NewOwner(owner, 0).Mark(nil); <-ended }()
	synctest.Wait()
	go func() { held.Lock(); defer held.Unlock() }()

	id := currentBubble()
	if id == "" {
		return unreadable("it does not say which goroutines are in a synctest bubble")
	}
	switch s := awaitBlocked(id); {
	case s.unread != nil:
		return s.unread
	case !slices.ContainsFunc(s.inside, func(g Goroutine) bool { return g.Owner == owner }):
		return unreadable("it does not show a goroutine's labels")
	case !s.onlyLocksBlock():
		return unreadable("it does not tell a goroutine that waits for a mutex from one that is idle")
	case !slices.ContainsFunc(s.inside, func(g Goroutine) bool { return g.WaitsForLock() && len(g.Stack()) > 0 }):
		return unreadable("its frames have an unknown form")
	}
	return nil
}

// awaitBlocked returns the first snapshot in which nothing else in the bubble runs.
func awaitBlocked(bubble string) (s snapshot) {
	const maxLooks = 100_000
	for range maxLooks {
		runtime.Gosched()
		if s = takeSnapshot(bubble); !slices.ContainsFunc(s.inside, Goroutine.Running) {
			break
		}
	}
	return s
}
