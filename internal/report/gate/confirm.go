package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// Runs that differ are made sampleRuns times, to say how often a failure shows, and up to
// MostRuns times before one that has not come again is given up.
const (
	sampleRuns = 10
	MostRuns   = 30
)

// Again makes a run once more.
type Again func() (*replay.Log, error)

// Compare makes a run that many more times, and returns the first divergence from its log, or nil.
func Compare(first *replay.Log, repeats int, again Again) (*replay.Finding, error) {
	for range repeats {
		other, err := again()
		if err != nil {
			return nil, err
		}
		if divergence := report.Divergence(first, other); divergence != nil {
			return divergence, nil
		}
	}
	return nil, nil
}

// Repeats is what came of making a failed run again. Runs and Shown count that run too.
type Repeats struct {
	Runs, Shown int
	// Least is how many equal runs are enough, if that is more than two.
	Least int
	// Divergence is the first difference between the runs, or nil.
	Divergence *replay.Finding
}

// Continue makes a failed run again, as is done before any failure is blamed. Equal logs are
// soon enough. Otherwise it counts the runs that show the failure.
func (r Repeats) Continue(first *replay.Log, shows func(*replay.Log) bool, again Again) (Repeats, error) {
	for r.Runs < max(r.Least, 2) || r.Divergence != nil && (r.Runs < sampleRuns || r.Shown < 2 && r.Runs < MostRuns) {
		other, err := again()
		if err != nil {
			return r, err
		}
		if r.Runs++; shows(other) {
			r.Shown++
		}
		if r.Divergence == nil {
			r.Divergence = report.Divergence(first, other)
		}
	}
	return r, nil
}

// Account says how often the failure shows and why the runs differ. It is empty if they do not.
func (r Repeats) Account() []string {
	if r.Divergence == nil {
		return nil
	}
	lines := []string{"", fmt.Sprintf("It showed in %d of %d runs, whose logs first differ at event #%d:", r.Shown, r.Runs, r.Divergence.Event)}
	return append(lines, r.Divergence.Details...)
}

// Breaks reports whether a verdict has a violation or a warning of that name.
func Breaks(verdict replay.Verdict, name string) bool {
	return slices.ContainsFunc(slices.Concat(verdict.Findings, verdict.Warnings), func(f replay.Finding) bool {
		return f.Name == name && report.Blames(f)
	})
}

// Uphold confirms a verdict that blames the controller for the run in log. judge gives a repeat's
// verdict. The failure stands if a repeat breaks the same check, even by another path.
func Uphold(verdict replay.Verdict, log *replay.Log, judge func(*replay.Log) replay.Verdict, again Again) (replay.Verdict, error) {
	if len(verdict.Findings) == 0 {
		return verdict, nil
	}
	name := verdict.Findings[0].Name
	shows := func(other *replay.Log) bool { return Breaks(judge(other), name) }
	repeats, err := Repeats{Runs: 1, Shown: 1}.Continue(log, shows, again)
	if err != nil {
		return verdict, err
	}
	if repeats.Shown < 2 && repeats.Divergence != nil {
		return Withdraw(verdict, repeats.Unconfirmed()), nil
	}
	verdict.Findings = slices.Clone(verdict.Findings)
	verdict.Findings[0].Details = slices.Concat(verdict.Findings[0].Details, repeats.Account())
	return verdict, nil
}

// Unconfirmed is the finding for a failure that did not come again.
func (r Repeats) Unconfirmed() replay.Finding {
	finding := *cmp.Or(r.Divergence, &replay.Finding{
		Outcome: replay.Nondeterministic, Name: string(replay.Nondeterministic), Message: "A run failed, and the same run made again did not.",
		Details: []string{"If the controller ranges over a map or races on a select, simrun test makes that repeatable."},
	})
	finding.Details = append(slices.Clip(finding.Details), fmt.Sprintf("The failure did not come again in %d more runs.", r.Runs-1))
	return finding
}

// Withdraw takes back the verdict of a run whose repeats differ from it.
func Withdraw(first replay.Verdict, divergence replay.Finding) replay.Verdict {
	if len(first.Findings) > 0 {
		failure := first.Findings[0]
		divergence.Details = append(divergence.Details, "", fmt.Sprintf("The first run ended with %s: %s", failure.Name, failure.Message))
	}
	return replay.Verdict{Outcome: replay.Nondeterministic, Findings: []replay.Finding{divergence}, Stats: first.Stats}
}
