package match

import (
	"slices"

	"github.com/reconsim/reconsim/scenarios"
)

// JudgesEverySettle reports whether the cluster is judged at each settle step, as well as after the last step.
func JudgesEverySettle(sc *scenarios.Scenario) bool {
	return sc.Settle.Judge == "every" || sc.Settle.Judge == "" && sc.Version > 1
}

// JudgeEverySettle makes that so, unless the scenario has said otherwise or it would make no difference.
func JudgeEverySettle(sc *scenarios.Scenario) {
	if sc.Settle.Judge == "" && !JudgesEverySettle(sc) && len(settlesBeforeChanges(sc.Steps)) > 0 {
		sc.Settle.Judge = "every"
	}
}

// EarlierSettles returns the numbers, among the settle steps and from 1, of those that are judged
// and may show what the end of the run does not.
func EarlierSettles(sc *scenarios.Scenario) []int {
	if !JudgesEverySettle(sc) {
		return nil
	}
	return settlesBeforeChanges(sc.Steps)
}

func settlesBeforeChanges(steps []scenarios.Step) (numbers []int) {
	count, last := 0, 0
	for _, step := range steps {
		switch {
		case step.Settle:
			count++
			last = count
		case last > 0 && step.Expect == nil && step.Wait == nil:
			numbers, last = append(numbers, last), 0
		}
	}
	return numbers
}

// SettleStep returns the index among all steps of the settle step with that number, or -1.
func SettleStep(sc *scenarios.Scenario, number int) int {
	return slices.IndexFunc(sc.Steps, func(step scenarios.Step) bool {
		if step.Settle {
			number--
		}
		return step.Settle && number == 0
	})
}
