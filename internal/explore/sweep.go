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

// sweep lists every single departure from the plain run, and each lost reply together with a lag of
// its watch event. A small budget should cover each kind and each line of a controller, so each
// line meets each kind once, then once after each step. Repeats and second-choice codes and lengths
// come later, and within a rank the kinds take turns.
func (s *space) sweep(sites []site) [][]move {
	type ranked struct {
		moves      []move
		rank, turn int
	}
	var all []ranked
	turns, listed := map[string]map[int]int{}, map[uint64]bool{}
	add := func(rank int, moves ...move) {
		kind, skipped := moves[0].kind, slices.ContainsFunc(moves, func(m move) bool { return !s.tries(m.kind) })
		if id := fingerprint(scheduleOf(moves)...); !skipped && !listed[id] {
			listed[id] = true
			if turns[kind] == nil {
				turns[kind] = map[int]int{}
			}
			all = append(all, ranked{moves, rank, turns[kind][rank]})
			turns[kind][rank]++
		}
	}
	met := map[[3]string]bool{}
	for _, at := range sites {
		for _, kind := range siteKinds {
			for choice, departure := range kind.at(s, at) {
				rank := 1 + at.Repeat + 3*choice
				if line := [3]string{kind.name, at.shape(), at.Source}; at.routine() {
					rank += 2
				} else if !met[line] {
					met[line], rank = true, 0
				}
				add(rank, move{kind.name, departure})
			}
		}
		if at.Echo != nil {
			// In the plain schedule the watch event beats the retry, which hides what a lost reply can do.
			lag := holds(site{Watch: at.Echo}, s.durations[0])[0]
			rank := 1 + at.Repeat
			if line := [3]string{"echo", at.shape(), at.Source}; !met[line] {
				met[line], rank = true, 0
			}
			add(rank, move{"loseReply", s.lostReplies(at)[0]}, move{"lag", lag})
		}
	}
	for _, departure := range s.slowdowns(sites) {
		add(0, move{kindSlow, departure})
	}
	for i := range sweptShuffles {
		if len(sites) > 0 {
			add(i, move{kindShuffle, scenarios.Departure{Shuffle: int64(firstShuffle + i)}})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.turn, b.turn)) })
	moves := make([][]move, len(all))
	for i, one := range all {
		moves[i] = one.moves
	}
	return moves
}
