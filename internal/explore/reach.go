package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Reach is what a search got to, and what it did not.
type Reach struct {
	// Varied lists the fields that were given other values, as in "App spec.replicas". Inert lists
	// those of them for which no value changed what a controller wrote.
	Varied []string `json:"varied,omitempty"`
	Inert  []string `json:"inert,omitempty"`
	// Unstruck lists the calls of the plain run that no fault or hold hit.
	Unstruck []string `json:"unstruck,omitempty"`
	// EveryLineBy is the run by which each of those calls had met each kind of fault that fits it, or 0.
	EveryLineBy int `json:"everyLineBy,omitempty"`
}

// reached collects a [Reach].
type reached struct {
	// outputs holds, for each field, the digests of what controllers wrote with its values.
	outputs map[string][]string
	// calls names the calls of the plain run by their selectors.
	calls  map[scenarios.Call]string
	struck map[string]bool
	// unmet holds the kinds of fault, each with a call's name, that the sweep has yet to bring about.
	unmet       map[[2]string]bool
	everyLineBy int
}

func newReached(sites []site) *reached {
	r := &reached{outputs: map[string][]string{}, calls: map[scenarios.Call]string{}, struck: map[string]bool{}, unmet: map[[2]string]bool{}}
	for _, at := range sites {
		if call := at.Call; call != nil && !at.routine() {
			name := scenarios.Call{Service: call.Service, Verb: call.Verb, Resource: call.Resource, Subresource: call.Subresource}.String()
			if r.calls[*call] = name; at.Source != "" {
				r.calls[*call] += " at " + at.Source
			}
		}
	}
	return r
}

// await is told the sweep.
func (r *reached) await(sweep []candidate) {
	for _, c := range sweep {
		for _, one := range c.moves {
			if call := callOf(one.departure); call != nil && r.calls[*call] != "" {
				r.unmet[[2]string{one.kind, r.calls[*call]}] = true
			}
		}
	}
}

func (r *reached) note(run int, c candidate, reply *Reply) {
	for _, one := range c.moves {
		if call := callOf(one.departure); call != nil && c.world == nil && reply.Verdict.Stats.FaultsIdle == 0 {
			r.struck[r.calls[*call]] = true
			if pair := [2]string{one.kind, r.calls[*call]}; r.unmet[pair] {
				if delete(r.unmet, pair); len(r.unmet) == 0 {
					r.everyLineBy = run
				}
			}
		}
	}
	if c.world == nil || len(c.moves) > 0 || len(c.world.variations) > 1 || reply.Verdict.Outcome == replay.Invalid {
		return
	}
	if field := c.world.last().Field; field != "" {
		output := "failed"
		if reply.Facts != nil && reply.Verdict.Outcome == replay.Passed {
			output = reply.Facts.Outputs
		}
		r.outputs[field] = append(r.outputs[field], output)
	}
}

func (r *reached) result() (reach Reach) {
	for _, field := range slices.Sorted(maps.Keys(r.outputs)) {
		if strings.HasPrefix(field, vary.Unchanged) {
			continue
		}
		kind, _, _ := strings.Cut(field, " ")
		usual := r.outputs[vary.Unchanged+kind]
		if reach.Varied = append(reach.Varied, field); !slices.ContainsFunc(r.outputs[field], func(output string) bool {
			return !slices.Contains(usual, output)
		}) {
			reach.Inert = append(reach.Inert, field)
		}
	}
	names := slices.Compact(slices.Sorted(maps.Values(r.calls)))
	reach.Unstruck = slices.DeleteFunc(names, func(name string) bool { return r.struck[name] })
	reach.EveryLineBy = r.everyLineBy
	return reach
}

// namesShown keeps a summary short. JSON has them all.
const namesShown = 8

func (r Reach) lines() []string {
	var lines []string
	for _, part := range []struct {
		names []string
		lead  string
	}{{r.Varied, "fields varied"}, {r.Inert, "fields that changed nothing"}, {r.Unstruck, "calls never struck"}} {
		text := strings.Join(part.names[:min(len(part.names), namesShown)], ", ")
		if more := len(part.names) - namesShown; more > 0 {
			text += fmt.Sprintf(", and %d more (--json lists them)", more)
		}
		if text != "" {
			lines = append(lines, part.lead+": "+text)
		}
	}
	if r.EveryLineBy > 0 {
		lines = append(lines, fmt.Sprintf("every call had met each kind of fault by run %d", r.EveryLineBy))
	}
	return lines
}
