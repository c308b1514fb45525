package explore

import (
	"slices"

	"github.com/reconsim/reconsim/scenarios"
)

// keepingPauses takes back from cut the pauses that the steps left still need. Steps that the parent
// kept apart must stay apart: made to race, they can meet a second bug, and the file would then fail
// after the first is fixed. Of several pauses in a row one is enough, and none is needed at the end.
func keepingPauses(steps []scenarios.Step, cut []int) []int {
	cut = slices.Clone(cut)
	var settles, waits []int
	for i, step := range steps {
		switch {
		case step.Settle:
			settles = append(settles, i)
		case step.Wait != nil:
			waits = append(waits, i)
		case !slices.Contains(cut, i):
			pauses := settles
			if len(pauses) == 0 {
				pauses = waits
			}
			if len(pauses) > 0 && !slices.ContainsFunc(pauses, func(j int) bool { return !slices.Contains(cut, j) }) {
				cut = slices.DeleteFunc(cut, func(j int) bool { return j == pauses[0] })
			}
			settles, waits = nil, nil
		}
	}
	return cut
}
