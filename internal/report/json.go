package report

import (
	"encoding/json"
	"io"

	"github.com/reconsim/reconsim/replay"
)

// JSON writes the results as one document.
func JSON(w io.Writer, results []Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	outcome := Overall(results)
	return encoder.Encode(struct {
		Version   int                    `json:"version"`
		Outcome   replay.Outcome         `json:"outcome"`
		ExitCode  int                    `json:"exitCode"`
		Counts    map[replay.Outcome]int `json:"counts"`
		Scenarios []Result               `json:"scenarios"`
	}{1, outcome, outcome.ExitCode(), countOutcomes(results), append([]Result{}, results...)})
}
