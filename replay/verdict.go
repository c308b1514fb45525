package replay

import "time"

// Outcome is the answer that a run gives.
type Outcome string

// The outcomes, in the order of their exit codes.
const (
	Passed           Outcome = "passed"
	Violated         Outcome = "violated"
	Invalid          Outcome = "invalid"
	Inconclusive     Outcome = "inconclusive"
	Nondeterministic Outcome = "nondeterministic"
)

// Warned is the outcome of a finding in [Verdict.Warnings], and never that of a run.
const Warned Outcome = "warning"

// ExitCode is the status that simrun exits with for the outcome.
func (o Outcome) ExitCode() int {
	switch o {
	case Passed, Warned:
		return 0
	case Violated:
		return 1
	case Invalid:
		return 2
	case Nondeterministic:
		return 4
	default:
		return 3
	}
}

// Verdict is the judgement of a run.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	// Findings are the reasons for any outcome but [Passed], the deciding one first.
	Findings []Finding `json:"findings,omitempty"`
	// Warnings are probably wrong, but a correct controller may do such things. They leave the outcome as it is.
	Warnings []Finding `json:"warnings,omitempty"`
	// Unused lists what controllers' roles grant and the run did not need.
	Unused []Permission `json:"unused,omitempty"`
	Stats  Stats        `json:"stats"`
}

// Finding is one reason why a run did not pass.
type Finding struct {
	Outcome Outcome `json:"outcome"`
	// Name is the invariant or check, "expect", or why there is no answer, such as
	// "limit", "hang", "not-modelled" or "fault-never-fired".
	Name string `json:"name"`
	// Message is one sentence on what went wrong.
	Message string `json:"message"`
	// Event is the Seq at which it was found.
	Event int `json:"event,omitempty"`
	// Step is the scenario step that it is about, if any: the expect, or the fault that never fired.
	Step *Step `json:"step,omitempty"`
	// Evidence lists the few events that explain it, by Seq.
	Evidence []int `json:"evidence,omitempty"`
	// Details are further lines: values, a diff, stacks. They never hold a Secret's values.
	Details []string `json:"details,omitempty"`
	// More continues Details with lesser lines, which only a verbose report shows.
	More []string `json:"more,omitempty"`
	// Cause tells this failure from others of the same Name. It holds no time, count or
	// generated name, so that it is equal in all runs that fail in the same way.
	Cause string `json:"cause,omitempty"`
	// Waiver is the YAML that would accept this failure, for a check that can be waived.
	Waiver string `json:"waiver,omitempty"`
}

// Stats say what a run exercised.
type Stats struct {
	Reconciles int `json:"reconciles"`
	// Calls counts the requests of hosted controllers.
	Calls       int           `json:"calls"`
	FaultsFired int           `json:"faultsFired"`
	FaultsIdle  int           `json:"faultsIdle,omitempty"`
	VirtualTime time.Duration `json:"virtualTime"`
	// Judged says how often each invariant and check had something to judge.
	Judged map[string]int `json:"judged,omitempty"`
}
