package explore

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	// maxWorlds bounds the varied runs that are kept to build on, and maxVariations how many variations one run combines.
	maxWorlds     = 96
	maxVariations = 3
	// faultsPerWorld is how many runs in a row put faults into one varied history, and so share its fault-free runs.
	faultsPerWorld = 12
	// sitesPerWorld is how many of a varied run's sites are kept.
	sitesPerWorld = 48
)

// candidate is a run that is planned: departures, in the scenario's own history or in another.
type candidate struct {
	moves []move
	world *world
	// outlasted holds the steps that wait for a passing state which its faults outlast.
	outlasted []int
}

// world is a varied history. Once it has been run and has passed, others can be built on it.
type world struct {
	// variations made it, the last one last.
	variations []vary.Variation
	facts      *vary.Facts
	sites      []site
	// derived holds its own variations by kind, once they have been asked for.
	derived map[string][]vary.Variation
}

func (w *world) last() vary.Variation { return w.variations[len(w.variations)-1] }

func (w *world) then(variation vary.Variation) *world {
	return &world{variations: append(slices.Clip(w.variations), variation)}
}

// worlds makes up varied histories, and combines them with each other and with faults.
type worlds struct {
	*mutator
	// kinds are those that the scenario allows, and turn is whose turn it is.
	kinds []string
	turn  int
	leads []*world
	// outputs holds the digests of what controllers have written in varied runs.
	outputs map[string]bool
	pending []candidate
}

func newWorlds(m *mutator) *worlds {
	kinds := slices.DeleteFunc(vary.Kinds(), func(kind string) bool { return !m.tries(kind) })
	return &worlds{mutator: m, kinds: kinds, outputs: map[string]bool{}}
}

// sweep lists every single variation of a history. The kinds take turns, and inputs, of which there are most, take two.
func (v *worlds) sweep(plain *scenarios.Scenario, facts *vary.Facts) []candidate {
	var lists [][]vary.Variation
	for _, kind := range v.kinds {
		lists = append(lists, vary.Of(kind, plain, facts, v.Fields))
	}
	var all []candidate
	for more := true; more; {
		more = false
		for i, list := range lists {
			share := min(len(list), 1)
			if v.kinds[i] == vary.Input {
				share = min(len(list), 2)
			}
			for _, variation := range list[:share] {
				if one := (candidate{world: (&world{}).then(variation)}); v.made.add(one.id()) {
					all = append(all, one)
				}
			}
			lists[i], more = list[share:], more || share > 0
		}
	}
	return all
}

// id is equal for candidates that make the same run.
func (c candidate) id() uint64 {
	id := fingerprint(scheduleOf(c.moves)...)
	if c.world != nil {
		sc := c.world.last().Scenario
		objects := slices.DeleteFunc(slices.Clone(sc.Objects), func(m scenarios.Manifest) bool { return m.At != "" || m.Fields["kind"] == "CustomResourceDefinition" })
		text, _ := json.Marshal([]any{len(sc.Objects), objects, sc.Steps, sc.SameEndAs, sc.Pods, sc.Schedule}) // It is plain data.
		id += hash(string(text))
	}
	return id
}

// learn keeps a varied run that reached new lines or answers of a controller, or had it write something new.
func (v *worlds) learn(c candidate, reply *Reply) {
	novel := v.see(reply.Features)
	if reply.Facts == nil || reply.Verdict.Outcome != replay.Passed || len(c.moves) > 0 {
		return
	}
	novel = novel || !v.outputs[reply.Facts.Outputs] && len(v.leads) < maxWorlds/2
	if len(v.outputs) < 1<<12 {
		v.outputs[reply.Facts.Outputs] = true
	}
	// Any other run would draw other names, and so would the fault-free ones that show what is chance.
	if sc := c.world.last().Scenario; !novel || len(sc.Schedule) > 0 || reply.Facts.NamesByChance(sc) {
		return
	}
	lead := &world{variations: c.world.variations, facts: reply.Facts, derived: map[string][]vary.Variation{}}
	lead.sites = slices.DeleteFunc(reply.Sites, func(at site) bool { return !v.includes(at) })
	if len(v.leads) < maxWorlds {
		v.leads = append(v.leads, lead)
	} else {
		v.leads[v.random.IntN(maxWorlds)] = lead
	}
}

// next returns a combination that no shard has run or will run, if it can find one.
func (v *worlds) next() (candidate, bool) {
	for tries := 0; len(v.leads) > 0 && tries < triesPerRun*max(1, v.shard.Count); tries++ {
		if len(v.pending) == 0 {
			v.pending = v.combine(oneOf(v.random, v.leads))
			continue
		}
		one := v.pending[0]
		if v.pending = v.pending[1:]; v.shard.owns(one.id()) && v.made.add(one.id()) {
			return one, true
		}
	}
	return candidate{}, false
}

// combine adds a variation to a lead or, when the turn comes to them, faults.
func (v *worlds) combine(lead *world) []candidate {
	if v.turn = (v.turn + 1) % (len(v.kinds) + 1); v.turn == len(v.kinds) {
		var all []candidate
		for range faultsPerWorld {
			if one, ok := v.pick(lead.sites); ok && v.sensible([]move{one}) {
				all = append(all, candidate{moves: []move{one}, world: lead})
			}
		}
		return all
	}
	kind := v.kinds[v.turn]
	if _, ok := lead.derived[kind]; !ok && len(lead.variations) < maxVariations {
		lead.derived[kind] = vary.Of(kind, lead.last().Scenario, lead.facts, v.Fields)
	}
	list := lead.derived[kind]
	if len(list) == 0 {
		return nil
	}
	// The most telling come first.
	return []candidate{{world: lead.then(list[min(v.random.IntN(len(list)), v.random.IntN(len(list)))])}}
}

// takingTurns merges two sweeps, so that a small budget covers some of each.
func takingTurns(a, b []candidate) []candidate {
	var all []candidate
	for i := range max(len(a), len(b)) {
		all = append(append(all, a[min(i, len(a)):min(i+1, len(a))]...), b[min(i, len(b)):min(i+1, len(b))]...)
	}
	return all
}

// variedSweep runs the history from which variations start, which is not counted, and lists them.
func (s *search) variedSweep(ctx context.Context) ([]candidate, error) {
	if len(s.worlds.kinds) == 0 {
		return nil, nil
	}
	plain := vary.Plain(s.base)
	reply, err := s.patiently(ctx, Request{Trial: trial{World: vary.Diff(s.base, plain), Varied: true}, Steer: true})
	if err != nil || reply.Facts == nil {
		return nil, err
	}
	return s.worlds.sweep(plain, reply.Facts), nil
}

// trialIn returns the run of a varied history. With no fault it is judged by the references that its history
// calls for, and with one by its own fault-free runs.
func (s *search) trialIn(w *world, moves []move) trial {
	sc := *w.last().Scenario
	t := trial{Varied: true, Strict: true, Schedule: slices.Concat(sc.Schedule, scheduleOf(moves)), Checks: s.everyCheck}
	leftOut := []string{checks.SameOutcome, checks.NoExtraChurn}
	if len(moves) > 0 {
		leftOut, sc.SameEndAs = checks.Comparing(), nil
	}
	t.Checks = slices.DeleteFunc(slices.Clone(t.Checks), func(name string) bool { return slices.Contains(leftOut, name) })
	t.World = vary.Diff(s.base, &sc)
	for _, variation := range w.variations {
		t.changes = append(t.changes, variation.Text)
	}
	return t
}

// excuseVaried takes out of a varied run's verdict what only says that its scenario is not well written.
func excuseVaried(verdict replay.Verdict) replay.Verdict {
	if sound(verdict) {
		verdict.Outcome, verdict.Findings = replay.Passed, nil
	}
	verdict.Warnings = slices.DeleteFunc(slices.Clone(verdict.Warnings), func(f replay.Finding) bool { return f.Name == checks.ScenarioCanFail })
	return verdict
}

// learnFrom returns what other variations need to know of a varied run, and some of its sites.
func learnFrom(events []*replay.Event) (*vary.Facts, []site) {
	all, calls := survey(events, nil), map[int]scenarios.Call{}
	for _, at := range all {
		if at.Writes {
			calls[at.event.Seq] = *at.Call
		}
	}
	all = slices.DeleteFunc(all, func(at site) bool { return at.StandIn != nil || kinds.Incidental(at.resource()) })
	var sites []site
	for i := range min(len(all), sitesPerWorld) {
		sites = append(sites, all[i*len(all)/min(len(all), sitesPerWorld)])
	}
	return vary.Learn(events, calls), sites
}

// simplifyWorld drops another history that the failure does not need, and then fields of the input.
func (s *shrinker) simplifyWorld(ctx context.Context) error {
	if s.best.World == nil {
		return nil
	}
	return s.untilStuck(ctx, func() []trial {
		sc := s.best.applyTo(s.base)
		smaller := vary.Smaller(sc)
		if len(sc.SameEndAs) > 0 && s.finding.Name != checks.SameEnd {
			alone := *sc
			alone.SameEndAs = nil
			smaller = []*scenarios.Scenario{&alone}
		}
		var candidates []trial
		for _, one := range smaller {
			candidate := s.best
			candidate.World, candidate.Without = vary.Diff(s.base, one), cuts{Controllers: s.best.Without.Controllers}
			candidates = append(candidates, candidate)
		}
		return candidates
	})
}
