package checks

import (
	"slices"
	"strings"
)

// withoutExchanges drops the differences that cancel out. Who got which port, or which node went
// first, is a matter of order; so is a node's name, if pods were placed differently. But objects
// that each ended with what the other was asked for have been mixed up.
func (c *inventory) withoutExchanges(differences []difference, nodes map[string]string) []difference {
	field := func(d difference) string { return d.group.ref.Resource + " " + replaceNames(d.path, nodes) }
	got, want := map[string][]string{}, map[string][]string{}
	free := map[string]bool{}
	for _, d := range differences {
		free[field(d)] = free[field(d)] || !c.askedFor(d)
		for _, value := range d.got {
			got[field(d)] = append(got[field(d)], replaceNames(value, nodes))
		}
		for _, value := range d.want {
			want[field(d)] = append(want[field(d)], replaceNames(value, nodes))
		}
	}
	return slices.DeleteFunc(differences, func(d difference) bool {
		a, b := slices.Sorted(slices.Values(got[field(d)])), slices.Sorted(slices.Values(want[field(d)]))
		if slices.Contains(a, "<node>") {
			a, b = slices.Compact(a), slices.Compact(b) // the same pods may be spread over more nodes or fewer
		}
		return slices.Equal(a, b) && free[field(d)]
	})
}

func (c *inventory) nodeAliases() map[string]string {
	nodes := map[string]string{}
	for _, one := range c.lifetimes {
		if one.ref.Resource == "nodes" {
			nodes[one.ref.Name] = "<node>"
		}
	}
	return nodes
}

// askedFor reports whether a field's usual value, and not the one that it has, holds something that the
// scenario said about that very object, an owner, or one in whose reconcile it was written.
func (c *inventory) askedFor(d difference) bool {
	got, want := strings.Join(d.got, " "), strings.Join(d.want, " ")
	return slices.ContainsFunc(c.sourcesOf(d.group), func(source *lifetime) bool {
		return slices.ContainsFunc(c.inputsOf(source), func(input string) bool {
			return mentions(want, input) && !mentions(got, input)
		})
	})
}

func (c *inventory) sourcesOf(g *group) []*lifetime {
	var sources []*lifetime
	for _, one := range g.stored {
		for depth := 0; one != nil && depth < maxOwnerDepth; depth++ {
			sources = append(sources, one)
			owner := ownerOf(one)
			if one = nil; owner != nil {
				one = c.byUID[string(owner.UID)]
			}
		}
	}
	reconciled := map[string]bool{}
	for _, w := range g.writes {
		if w.event.Pass != 0 {
			reconciled[objectKey(c.events(w.event.Pass).Reconcile.Object)] = true
		}
	}
	for _, one := range c.lifetimes {
		if reconciled[objectKey(one.ref)] {
			sources = append(sources, one)
		}
	}
	return sources
}

// inputsOf returns the name and the values that the scenario gave an object, if it made it.
func (c *inventory) inputsOf(one *lifetime) []string {
	if one.first == nil || one.born.Hosted() || one.born.StandIn {
		return nil
	}
	inputs, given := []string{one.ref.Name}, one.first
	for _, step := range c.steps {
		if uidOf(step.change.Object) == uidOf(one.first) {
			given = step.change.Object
		}
	}
	for path, values := range leavesOf(one.ref, given) {
		if !isStatus(path) {
			inputs = append(inputs, values...)
		}
	}
	return inputs
}

// mentions reports whether a text holds a value that is no part of a longer word or number.
func mentions(text, value string) bool {
	const inWord = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for from := 0; value != ""; {
		i := strings.Index(text[from:], value)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(value)
		if !strings.ContainsAny(text[max(start-1, 0):start]+text[end:min(end+1, len(text))], inWord) {
			return true
		}
		from = start + 1
	}
	return false
}
