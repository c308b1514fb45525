package replay

import "time"

// Baseline is what the fault-free runs of a scenario ended with.
type Baseline struct {
	// Runs is how many settled. With none, there is nothing to compare with.
	Runs int `json:"runs"`
	// Names lists, as "resource/namespace/name", the objects that had the same name in every run.
	Names []string `json:"names,omitempty"`
	// Endings has an entry for each such name, and for each owner and prefix of the other names.
	Endings map[string]*Ending `json:"endings,omitempty"`
	// Emptied lists, as host and path, the outside collections in which every run deleted all that it had posted.
	Emptied []string `json:"emptied,omitempty"`
	// Placement is a digest of which pods ran on which nodes. It is empty if that varied.
	Placement string `json:"placement,omitempty"`
}

// Ending is what became of one object, or of the objects that share an owner and a generated prefix.
type Ending struct {
	// Ref names the object. A generated name ends in "*".
	Ref Ref `json:"ref"`
	// Stored counts the objects left at the end, and Deleted those that went before it.
	Stored  Range `json:"stored"`
	Deleted Range `json:"deleted"`
	// Spares is how many of Deleted.Max held data that nobody could miss.
	Spares int `json:"spares,omitempty"`
	// ExpiresAt is the earliest that a timer woke a controller to delete one of them, or 0.
	ExpiresAt time.Duration `json:"expiresAt,omitempty"`
	// Fields holds the sorted values that the stored objects had at each path. Times, UIDs and
	// generated names are masked, and a Secret's values are digests.
	Fields map[string][]string `json:"fields,omitempty"`
	// Written lists the fields that controllers wrote, and Varies the paths that differed between runs.
	Written []string `json:"written,omitempty"`
	Varies  []string `json:"varies,omitempty"`
}

// Range is the least and the most that any run counted.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}
