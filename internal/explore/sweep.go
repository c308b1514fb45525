package explore

import (
	"cmp"
	"slices"

	"github.com/reconsim/reconsim/scenarios"
)

// move is a departure and its kind.
type move struct {
	kind      string
	departure scenarios.Departure
}

// sweptShuffles is how many reseedings of chance the sweep tries. They start above the baseline's.
const (
	sweptShuffles = 8
	firstShuffle  = 10
)

// sweep lists every single departure from the plain run. A small budget should cover each kind and
// each line of a controller, so repeats and second-choice codes and lengths come later, and
// within a rank the kinds take turns.
func (s *space) sweep(sites []site) []move {
	type ranked struct {
		move
		rank, turn int
	}
	var all []ranked
	turns, listed := map[string]map[int]int{}, map[uint64]bool{}
	add := func(kind string, rank int, departure scenarios.Departure) {
		if id := fingerprint(departure); s.tries(kind) && !listed[id] {
			listed[id] = true
			if turns[kind] == nil {
				turns[kind] = map[int]int{}
			}
			all = append(all, ranked{move{kind, departure}, rank, turns[kind][rank]})
			turns[kind][rank]++
		}
	}
	for _, at := range sites {
		for _, kind := range kinds {
			for choice, departure := range kind.at(s, at) {
				rank := at.Repeat + 3*choice
				if at.StandIn != nil || at.Call != nil && at.Call.Reconciler == "" && at.Call.Verb == "list" {
					rank += 2 // these are mostly the simulator's and client-go's affair
				}
				add(kind.name, rank, departure)
			}
		}
	}
	for _, departure := range s.slowdowns(sites) {
		add(kindSlow, 0, departure)
	}
	for i := range sweptShuffles {
		if len(sites) > 0 {
			add(kindShuffle, i, scenarios.Departure{Shuffle: int64(firstShuffle + i)})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.turn, b.turn)) })
	moves := make([]move, len(all))
	for i, one := range all {
		moves[i] = one.move
	}
	return moves
}
