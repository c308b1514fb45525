package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

const maxFrames = 12

var (
	crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): (.*)$`)
	address   = regexp.MustCompile(`0x[0-9a-f]{6,}`)
	number    = regexp.MustCompile(`\d+`)
)

// verdictOfDeath judges a run by how its process ended. The verdict holds nothing that
// differs between two such deaths, so that they can be compared like any other runs.
func verdictOfDeath(death *worker.Death, timeout time.Duration) replay.Verdict {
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
