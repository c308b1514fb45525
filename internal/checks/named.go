package checks

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/scenarios"
)

type constructor func(with scenarios.Fields, names *match.Names) (invariants.Invariant, error)

var builtIn = map[string]constructor{
	"cordon-always-patched":           withParameters(invariants.CordonAlwaysPatched),
	"non-evictable-never-evicted":     withParameters(invariants.NonEvictableNeverEvicted),
	"stale-failures-cleared":          withParameters(invariants.StaleFailuresCleared),
	"terminal-errors-not-requeued":    withParameters(invariants.TerminalErrorsNotRequeued),
	"missing-volume-is-unschedulable": withParameters(invariants.MissingVolumeIsUnschedulable),
}

// resourceParameters name a resource, which a scenario may spell as kubectl would.
var resourceParameters = []string{"resource", "subjects", "child"}

func withParameters[P interface{ Validate() error }](construct func(P) invariants.Invariant) constructor {
	return func(with scenarios.Fields, names *match.Names) (invariants.Invariant, error) {
		var parameters P
		if len(with) > 0 {
			if err := decodeParameters(with, names, &parameters); err != nil {
				return invariants.Invariant{}, err
			}
		}
		return construct(parameters), parameters.Validate()
	}
}

func decodeParameters[P any](with scenarios.Fields, names *match.Names, into *P) error {
	with, keys := maps.Clone(with), yamlfile.Keys(into)
	for _, key := range slices.Sorted(maps.Keys(with)) {
		text, isText := with[key].(string)
		switch {
		case !slices.Contains(keys, key):
			return fmt.Errorf("unknown parameter %q; %s", key, words.Suggest(key, keys))
		case key == "controller":
			if err := names.CheckControllers(text); err != nil {
				return err
			}
		case isText && slices.Contains(resourceParameters, key):
			kind, err := names.Kind(text)
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			with[key] = kind.Resource
		}
	}
	data, err := json.Marshal(with)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
