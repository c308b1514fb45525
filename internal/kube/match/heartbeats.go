package match

import (
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Heartbeats are the fields whose changes a scenario declares to mean nothing.
type Heartbeats []scenarios.Heartbeat

// NewHeartbeats returns the scenario's heartbeats, with their resources' full names where those are known.
func NewHeartbeats(sc *scenarios.Scenario) Heartbeats {
	if len(sc.Settle.Heartbeats) == 0 {
		return nil
	}
	beats, known := slices.Clone(sc.Settle.Heartbeats), Kinds(sc)
	for i, beat := range beats {
		if kind := known.Named(beat.Resource); kind != nil {
			beats[i].Resource = kind.Resource
		}
	}
	return beats
}

// Covers reports whether a field of an object is a heartbeat.
func (h Heartbeats) Covers(ref replay.Ref, path string) bool {
	return slices.ContainsFunc(h, func(beat scenarios.Heartbeat) bool {
		// A kind that a controller installs is not known from the scenario, so its names are matched as text.
		named := Accepts(beat.Resource, ref.Resource) || strings.HasPrefix(ref.Resource, beat.Resource+".") || strings.EqualFold(beat.Resource, ref.Kind)
		return named && objdiff.Under(path, beat.Field)
	})
}
