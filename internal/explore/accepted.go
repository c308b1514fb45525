package explore

// Accepted is a finding that a team has chosen to live with.
type Accepted struct {
	File string `json:"file"`
	// Runs is how many runs of the search showed it.
	Runs int `json:"runs"`
}
