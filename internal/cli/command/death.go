package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/host"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

const maxFrames = 12

var (
	crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): (.*)$`)
	address   = regexp.MustCompile(`0x[0-9a-f]{6,}`)
	stamp     = regexp.MustCompile(`^[IWEF]?[\d/:. ]{12,}`)
	number    = regexp.MustCompile(`\d+`)
)

// verdictOfDeath judges a run by how its process ended. The verdict holds nothing that
// differs between two such deaths, so that they can be compared like any other runs.
func verdictOfDeath(death *worker.Death, timeout time.Duration, onStockMain bool) replay.Verdict {
	finding := replay.Finding{Outcome: replay.Violated, Name: "no-panic"}
	// A fatal error's message is printed before the runtime starts its crash report.
	crash := crashLine.FindStringSubmatch(death.Crash)
	if all := crashLine.FindAllStringSubmatch(death.Output, -1); crash == nil && death.Crash != "" && all != nil {
		crash = all[len(all)-1]
	}
	switch {
	case death.Hung:
		finding = replay.Finding{Outcome: replay.Inconclusive, Name: "hang", Cause: "timeout", Details: busyStack(death.Crash),
			Message: fmt.Sprintf("The run reached --timeout=%v.", timeout)}
	case death.Killed && death.Crash == "" || crash != nil && strings.Contains(crash[2], "out of memory"):
		finding = replay.Finding{Outcome: replay.Inconclusive, Name: "limit", Cause: "killed",
			Message: fmt.Sprintf("The run's process was killed (%s), as happens when memory runs out.", death.Status)}
	case bubble.PanickedOnNilReader(busyStack(death.Crash)):
		finding = replay.Finding{Outcome: replay.Invalid, Name: "invalid", Message: bubble.NilReader}
	case crash != nil && crash[1] == "panic" && inSimulator(death.Crash):
		finding = replay.Finding{Outcome: replay.Inconclusive, Name: "not-modelled", Cause: "simulator panic", Details: busyStack(death.Crash),
			Message: "reconsim itself panicked, which is a bug of its own and not of the controller: " + address.ReplaceAllString(crash[2], "0x…")}
	case death.Crash == "" && onStockMain:
		finding = replay.Finding{Outcome: replay.Inconclusive, Name: "not-modelled", Cause: "os.Exit", Details: lastLines(death.Output),
			Message: fmt.Sprintf("A program ended the process (%s). It may be right to, but only the exact runtime can host that.", death.Status)}
	case death.Crash == "":
		finding.Message = fmt.Sprintf("A controller ended the process (%s), as os.Exit and log.Fatal do. With -v, what it printed is shown.", death.Status)
		finding.Cause = death.Status
	default:
		what := "a crash"
		if crash != nil {
			what = map[string]string{"panic": "a panic: ", "fatal error": "a fatal error: "}[crash[1]] + address.ReplaceAllString(crash[2], "0x…")
		}
		finding.Message = "The controller's process died of " + words.Shorten(what, 2000)
		finding.Details = busyStack(death.Crash)
		finding.Cause = number.ReplaceAllString(what, "N")
		if len(finding.Details) > 0 {
			finding.Cause = finding.Details[0]
		}
	}
	return replay.Verdict{Outcome: finding.Outcome, Findings: []replay.Finding{finding}}
}

// inSimulator reports whether the scheduler's goroutine crashed, with none of the user's code on its stack.
func inSimulator(crash string) bool {
	_, trace, _ := strings.Cut(crash, "goroutine ")
	trace, _, _ = strings.Cut(trace, "\n\n")
	return strings.Contains(trace, "/internal/engine.(*engine).run(") && callsite.InStack(bubble.Frames(trace)) == ""
}

// hostsMainOnStock reports whether a program's own main would run without the exact runtime.
func (a *app) hostsMainOnStock() bool {
	return !exact.Active() && slices.ContainsFunc(a.program.Controllers, func(r *host.Registration) bool { return r.Main != nil })
}

// lastLines returns the end of what was printed, without the times in it.
func lastLines(output string) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, words.Shorten(stamp.ReplaceAllString(strings.TrimSpace(line), ""), 300))
	}
	return lines[max(0, len(lines)-3):]
}

// busyStack returns the frames of the goroutine that was running.
func busyStack(crash string) []string {
	for trace := range strings.SplitSeq(crash, "\n\n") {
		_, trace, _ = strings.Cut(trace, "goroutine ")
		header, _, _ := strings.Cut(trace, "\n")
		if frames := bubble.Frames(trace); strings.Contains(header, " [runn") && len(frames) > 0 {
			return slices.Clip(frames[:min(len(frames), maxFrames)])
		}
	}
	return nil
}
