package replay

import (
	"encoding/json"
	"time"
)

// FormatVersion is the version of the log format that this release writes.
const FormatVersion = 1

// Header is the first line of a log. With it, a log stands alone.
type Header struct {
	Version int `json:"version"`
	// Runtime is "stock", or "exact" for a run under the patched Go runtime.
	Runtime string `json:"runtime"`
	// Name is the scenario's name.
	Name string `json:"name"`
	// Start is the virtual time at which the run began.
	Start time.Time `json:"start"`
	// Secrets says that the log holds Secret values from the scenario, if it does.
	Secrets string `json:"secrets,omitempty"`
	// Scenario is the scenario that ran, with its files read in and its seed and settings applied.
	Scenario json.RawMessage `json:"scenario"`
}

// Log is a whole run.
type Log struct {
	Header Header
	// Events[i] has Seq i+1.
	Events []*Event
	// Truncated is set if the log was cut short, and so has no verdict.
	Truncated bool
}
