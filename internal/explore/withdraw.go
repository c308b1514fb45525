package explore

import (
	"slices"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// ByChance reports whether the runs that showed a failure differed from one another.
func (f *Failure) ByChance() bool { return f.byChance }

// Withdraw replaces one of the violations with the reason why it does not stand.
func (r *Result) Withdraw(failure *Failure, reason replay.Finding) {
	failure.Finding, failure.Also, failure.Code = reason, append(failure.Also, failure.Finding), nil
	failure.report.Outcome, failure.report.Findings = reason.Outcome, []report.Finding{{Finding: reason}}
	stands := func(f *Failure) bool { return f.Finding.Outcome == replay.Violated }
	if r.Outcome == replay.Violated && !slices.ContainsFunc(r.Failures, stands) {
		r.Outcome = reason.Outcome
	}
}
