package explore

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reconsim/reconsim/scenarios"
)

const (
	defaultMaxFaults = 4
	// maxLeads bounds the runs that are kept to build on.
	maxLeads = 512
	// triesPerRun is how many repeats in a row mean that there is nothing new left to try.
	triesPerRun = 200
	// longestHeld keeps the holds of one run together under the five minutes that each stays under.
	longestHeld = 280 * time.Second
)

// lead is a run that showed new behaviour, and the sites that followed its departures.
type lead struct {
	moves []move
	sites []site
}

// mutator makes up combinations of departures. Its memory has a fixed size.
type mutator struct {
	*space
	random *rand.Rand
	shard  Shard
	sites  []site
	slow   []scenarios.Departure
	leads  []lead
	// behaviour holds the features seen so far, made the schedules already run, and
	// fatal the departures that fail by themselves and so would tell nothing new in company.
	behaviour   [1 << 16]bool
	made, fatal filter
}

func newMutator(space *space, sites []site, seed int64, shard Shard) *mutator {
	return &mutator{
		space: space, sites: sites, slow: space.slowdowns(sites), shard: shard,
		random: rand.New(rand.NewPCG(uint64(seed), uint64(shard.Index))),
		made:   make(filter, 1<<19), fatal: make(filter, 1<<12),
	}
}

// learn takes in what a run did.
func (m *mutator) learn(moves []move, reply *Reply, passed bool) {
	novel := m.see(reply.Features)
	if !passed && len(moves) == 1 {
		m.fatal.add(fingerprint(moves[0].departure))
	}
	if !passed || !novel || len(moves) == 0 || len(moves) >= m.maxFaults() {
		return
	}
	found := lead{moves, slices.DeleteFunc(reply.Sites, func(at site) bool { return !m.includes(at) })}
	if len(m.leads) < maxLeads {
		m.leads = append(m.leads, found)
	} else {
		m.leads[m.random.IntN(maxLeads)] = found
	}
}

// see reports whether any of a run's features is new.
func (m *mutator) see(features []uint16) (novel bool) {
	for _, feature := range features {
		novel, m.behaviour[feature] = novel || !m.behaviour[feature], true
	}
	return novel
}

func (m *mutator) maxFaults() int { return cmp.Or(m.MaxFaults, defaultMaxFaults) }

// next returns a combination that no shard has run or will run, or nil if none can be found.
func (m *mutator) next() []move {
	for range triesPerRun * max(1, m.shard.Count) {
		moves := m.combine()
		id := fingerprint(scheduleOf(moves)...)
		if len(moves) > 0 && m.shard.owns(id) && m.sensible(moves) && m.made.add(id) {
			return moves
		}
	}
	return nil
}

// combine mostly adds one departure to a lead, in its aftermath. Otherwise it starts afresh.
func (m *mutator) combine() []move {
	var moves []move
	sites, more := m.sites, 1+m.random.IntN(m.maxFaults())
	if len(m.leads) > 0 && m.random.IntN(4) > 0 {
		// The earlier a lead was found the simpler it is, and most bugs need few faults.
		from := m.leads[min(m.random.IntN(len(m.leads)), m.random.IntN(len(m.leads)))]
		moves, more = slices.Clone(from.moves), 1
		if len(from.sites) > 0 && m.random.IntN(4) > 0 {
			sites = from.sites
		}
	}
	for range more {
		if one, ok := m.pick(sites); ok {
			moves = append(moves, one)
		}
	}
	return moves
}

// pick chooses the kind first, so that rare kinds of site get their share.
func (m *mutator) pick(sites []site) (move, bool) {
	switch roll := m.random.IntN(24); {
	case len(sites) == 0:
		return move{}, false
	case roll == 0 && m.tries(kindSlow) && len(m.slow) > 0:
		return move{kindSlow, m.vary(oneOf(m.random, m.slow), aTick*3)}, true
	case roll < 3 && m.tries(kindShuffle):
		return move{kindShuffle, scenarios.Departure{Shuffle: firstShuffle + m.random.Int64N(1_000_000)}}, true
	}
	kind := oneOf(m.random, siteKinds)
	for tries := 0; m.tries(kind.name) && tries < 8; tries++ {
		if departures := kind.at(m.space, oneOf(m.random, sites)); len(departures) > 0 {
			longest := longestHold
			switch kind.name {
			case "swap":
				longest = aTurn
			case "outage":
				longest = longestOutage
			}
			departure := oneOf(m.random, departures)
			if m.random.IntN(2) == 0 {
				departure = m.vary(departure, longest)
			}
			return move{kind.name, departure}, true
		}
	}
	return move{}, false
}

// vary gives a departure another length, spread evenly over the orders of magnitude, or has it strike repeatedly.
func (m *mutator) vary(d scenarios.Departure, longest time.Duration) scenarios.Departure {
	length := scenarios.Duration(time.Duration(math.Pow(float64(longest/time.Millisecond), m.random.Float64())) * time.Millisecond)
	switch {
	case d.Fail != nil:
		return withTimes(d, 2+m.random.IntN(2))
	case len(m.Durations) > 0 || d.Hold != nil && d.Hold.StandIn != nil:
		return d
	}
	return withLength(d, length)
}

// sensible rejects combinations that double a departure, are known to fail, or hold things for too long.
func (m *mutator) sensible(moves []move) bool {
	var held time.Duration
	shuffles, ids := 0, map[uint64]bool{}
	for _, one := range moves {
		id := fingerprint(one.departure)
		if ids[id] || m.fatal.has(id) {
			return false
		}
		ids[id] = true
		if one.departure.Shuffle != 0 {
			shuffles++
		}
		if one.departure.Hold != nil {
			held += time.Duration(one.departure.Hold.For)
		}
		if one.departure.Outage != nil {
			held += time.Duration(one.departure.Outage.For) + reconnectTime
		}
	}
	return shuffles < 2 && (held <= longestHeld || len(m.Durations) > 0)
}

func oneOf[T any](random *rand.Rand, options []T) T { return options[random.IntN(len(options))] }

func scheduleOf(moves []move) []scenarios.Departure {
	return each(moves, func(m move) scenarios.Departure { return m.departure })
}

// filter is a Bloom filter: it may take something new for known, which only skips a run.
type filter []uint64

func (f filter) bits(id uint64, visit func(word *uint64, bit uint64)) {
	for range 3 {
		id = id*0x9e3779b97f4a7c15 + 1
		visit(&f[(id>>32)%uint64(len(f))], 1<<(id>>26&63))
	}
}

func (f filter) has(id uint64) bool {
	found := true
	f.bits(id, func(word *uint64, bit uint64) { found = found && *word&bit != 0 })
	return found
}

// add reports whether the id is new.
func (f filter) add(id uint64) bool {
	known := f.has(id)
	f.bits(id, func(word *uint64, bit uint64) { *word |= bit })
	return !known
}
