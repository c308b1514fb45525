package scenarios

import (
	"cmp"
	"errors"
)

// StaleList restarts a crashed controller on an API server whose cache lags. The lists that accept any
// resourceVersion, as an informer's first does, show an older state, and the watches catch up later.
// Exactly one of Changes and Behind is set.
type StaleList struct {
	// Resource is the only one that lags. If it is left out, all do.
	Resource string `json:"resource,omitempty"`
	// Changes is how many of the resource's last changes before the crash are missing.
	Changes int `json:"changes,omitempty"`
	// Behind is how long before the crash the cache stopped.
	Behind Duration `json:"behind,omitempty"`
	// For is how long after the restart it catches up.
	For Duration `json:"for"`
}

func (l *StaleList) validate() error {
	switch {
	case l == nil:
		return nil
	case count(l.Changes != 0, l.Behind != 0) != 1:
		return errors.New("staleList needs either changes or behind, as in {resource: pods, changes: 2, for: 30s}")
	case l.Changes != 0 && l.Resource == "":
		return errors.New("changes counts those of one resource; name it, or use behind")
	}
	return cmp.Or(checkCount("changes", l.Changes), checkDurations(l.Behind), checkLength(l.For))
}

func (l *StaleList) describe() string {
	if l == nil {
		return ""
	}
	return join("and restart it on an older list", phrase("of", l.Resource))
}
