package replay

// Baseline is what the fault-free runs of a scenario ended with.
type Baseline struct {
	// Runs is how many were made.
	Runs int `json:"runs"`
}
