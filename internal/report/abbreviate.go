package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
)

// longName matches the NAME of KIND/NAME, if that alone is wider than the column of actions.
var longName = regexp.MustCompile(`/([a-z0-9][a-z0-9.-]{51,}[a-z0-9])`)

// abbreviated returns the result with each long name in full only where it first stands.
// Waivers and the command stay whole, since they are there to be pasted.
func (r Result) abbreviated() Result {
	names := r.longNames()
	if len(names) == 0 {
		return r
	}
	mentioned := map[string]bool{}
	shorten := func(texts ...*string) {
		for _, text := range texts {
			for _, name := range names {
				from := strings.Index(*text, name)
				if from < 0 {
					continue
				}
				if !mentioned[name] {
					mentioned[name], from = true, from+len(name)
				}
				*text = (*text)[:from] + strings.ReplaceAll((*text)[from:], name, shortForm(name))
			}
		}
	}
	lines := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			shorten(&texts[i])
		}
		return texts
	}
	findings := func(all []Finding) []Finding {
		all = slices.Clone(all)
		for i := range all {
			f := &all[i]
			f.Code, f.Rows = slices.Clone(f.Code), slices.Clone(f.Rows)
			shorten(&f.Message)
			for j := range f.Code {
				shorten(&f.Code[j].Text)
			}
			for j := range f.Rows {
				shorten(&f.Rows[j].Action, &f.Rows[j].Outcome)
				f.Rows[j].Fields = lines(f.Rows[j].Fields)
			}
			f.Details = lines(f.Details)
		}
		return all
	}
	if r.Outcome != replay.Passed { // Of a known failure, little is printed.
		r.Findings = findings(r.Findings)
	}
	r.Unfinished = lines(r.Unfinished)
	r.Warnings = findings(r.Warnings)
	return r
}

// longNames lists those that their short forms tell apart. The shortest comes first, so that
// a child's name which is made from its owner's keeps its own ending.
func (r Result) longNames() (names []string) {
	texts := slices.Clone(r.Unfinished)
	for _, finding := range slices.Concat(r.Findings, r.Warnings) {
		for _, row := range finding.Rows {
			texts = append(texts, row.Action)
		}
	}
	sharing := map[string]int{}
	for _, match := range longName.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		if name := match[1]; !slices.Contains(names, name) {
			names = append(names, name)
			sharing[shortForm(name)]++
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return slices.DeleteFunc(names, func(name string) bool { return sharing[shortForm(name)] > 1 })
}

func shortForm(name string) string { return name[:20] + "…" + name[len(name)-10:] }
