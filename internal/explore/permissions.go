package explore

import (
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
)

// narrowUnused keeps the permissions that this run did not use either.
func (r *Result) narrowUnused(verdict replay.Verdict) {
	switch {
	case r.Runs == 1:
		r.Unused = slices.Clone(verdict.Unused)
	case verdict.Stats.Calls > 0: // A worker that died reports nothing.
		r.Unused = slices.DeleteFunc(r.Unused, func(p replay.Permission) bool { return !slices.Contains(verdict.Unused, p) })
	}
}

// unusedLines lists them by role and resource.
func (r *Result) unusedLines() (lines []string) {
	if len(r.Unused) == 0 {
		return nil
	}
	lines = append(lines, "permissions that no run used (what was switched off, such as leader election, may need them):")
	var last replay.Permission
	for _, p := range r.Unused {
		if p.Role != last.Role {
			lines = append(lines, "  "+p.Role)
		}
		if last.Verb = p.Verb; p == last {
			lines[len(lines)-1] += ", " + p.Verb
			continue
		}
		resource, subresource, _ := strings.Cut(p.Resource, "/")
		name := p.Resource
		if p.Group != "" {
			name = strings.TrimSuffix(resource+"."+p.Group+"/"+subresource, "/")
		}
		lines, last = append(lines, "    "+name+": "+p.Verb), p
	}
	return lines
}
