package gate

import (
	"fmt"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// Confirm makes a run again, as is done before any failure is blamed, and compares the logs.
// It returns the first divergence in that many repeats, or nil.
func Confirm(first *replay.Log, repeats int, again func() (*replay.Log, error)) (*replay.Finding, error) {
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

// Withdraw takes back the blame for a failure that did not come again.
func Withdraw(first replay.Verdict, divergence replay.Finding) replay.Verdict {
	if len(first.Findings) > 0 {
		failure := first.Findings[0]
		divergence.Details = append(divergence.Details, "", fmt.Sprintf("The first run ended with %s: %s", failure.Name, failure.Message))
	}
	return replay.Verdict{Outcome: replay.Nondeterministic, Findings: []replay.Finding{divergence}, Stats: first.Stats}
}
