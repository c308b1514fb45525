package scenarios

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// special reads the values whose written form is not simply their fields, and records positions.
func (l *loader) special(key string, n *yamlfile.Node, into any) (done bool, err error) {
	switch into := into.(type) {
	case *Duration:
		err = l.duration(key, n, into)
	case *time.Time:
		err = l.time(key, n, into)
	case *Fields:
		err = l.fields(key, n, into)
	case *[]any:
		if !yamlfile.IsList(n) {
			return true, l.Errorf(n, "%s takes a list, not %s", key, yamlfile.Describe(n))
		}
		var values any
		values, err = l.Object(n)
		*into, _ = values.([]any)
	case *[]Manifest:
		*into, err = l.appendManifests(nil, n)
	case *Controller:
		into.At = l.at(n)
		err = l.named("a controller", n, into, &into.Name)
	case *Invariant:
		into.At = l.at(n)
		err = l.named("an invariant", n, into, &into.Name)
	case *Answer:
		into.At = l.at(n)
		err = l.Struct("an answer", n, into)
	case *Check:
		into.At = l.at(n)
		err = l.named("a check", n, into, &into.Name)
	case *Delete:
		err = cmp.Or(l.named(key, n, into, &into.Object), l.refuseZero(n, "to delete all that match", "count"))
		for _, policy := range words.Propagations {
			if strings.EqualFold(into.Propagation, policy) {
				into.Propagation = policy
			}
		}
	case *Step:
		into.At = l.at(n)
		err = l.step(n, into)
	case *Departure:
		into.At = l.at(n)
		err = l.Struct("a departure", n, into)
	case *StopKubelet:
		err = cmp.Or(l.Struct(key, n, into), l.refuseZero(n, "to stop it for good", "for"))
	case *PodRule:
		err = cmp.Or(l.Struct(key, n, into), l.refuseZero(n, "for the usual few seconds", "startAfter", "stopAfter"))
	case *Settle, *Limits, *Explore:
		err = cmp.Or(l.Struct(key, n, into), l.refuseZero(n, "for the default", yamlfile.Keys(into)...))
	case *Call, *Fail, *LoseReply, *WatchEvent, *ReconcileTurn, *StandInTurn:
		err = cmp.Or(l.Struct(key, n, into), l.refuseZero(n, "for 1, since it counts from 1", "times", "nth"))
	default:
		return false, nil
	}
	return true, err
}

// refuseZero is for the keys whose zero, in a Go value, stands for leaving them out.
// A written one would silently mean something else.
func (l *loader) refuseZero(n *yamlfile.Node, leftOut string, keys ...string) error {
	for _, key := range keys {
		if value := yamlfile.Lookup(n, key); value != nil {
			if d, err := time.ParseDuration(value.Value); err == nil && d == 0 { // a bare 0 parses too
				return l.Errorf(value, "%s must be above zero; leave it out %s", key, leftOut)
			}
		}
	}
	return nil
}

// named reads a struct that may be written as just its name.
func (l *loader) named(what string, n *yamlfile.Node, into any, name *string) error {
	if yamlfile.IsScalar(n) {
		return l.Decode(what, n, name)
	}
	return l.Struct(what, n, into)
}

func (l *loader) step(n *yamlfile.Node, step *Step) error {
	if yamlfile.IsList(n) {
		return l.Errorf(n, `a step is one action, not a list; remove a "-"`)
	}
	if yamlfile.IsScalar(n) {
		step.Settle = n.Value == "settle"
		if step.Settle {
			return nil
		}
		return l.notAStep(n, nil)
	}
	for key, value := range yamlfile.Pairs(n) {
		switch {
		case words.Nearest(key.Value, stepNames) != key.Value:
			return l.notAStep(key, n.Content[0])
		case key.Value != "settle" && yamlfile.IsNull(value) && len(n.Content) == 2:
			return l.Errorf(key, "the step %q has no value", key.Value)
		case key.Value != "settle" || value.Tag == "!!bool":
		case len(n.Content) == 2 && (yamlfile.IsNull(value) || yamlfile.IsMapping(value) && len(value.Content) == 0):
			step.Settle = true
			return nil
		default:
			return l.Errorf(key, `the step "settle" takes no value; use "wait" to pass a set time, or the scenario's "settle:" to change the quiet period`)
		}
	}
	return l.Struct("a step", n, step)
}

// notAStep explains a word that stands where an action belongs. first is its step's first key, if it has keys.
func (l *loader) notAStep(word, first *yamlfile.Node) error {
	name, rest, _ := strings.Cut(strings.Replace(word.Value, ":", " ", 1), " ")
	nearest := words.Nearest(name, stepNames)
	switch {
	case first != nil && first != word && nearest == "":
		return l.Errorf(word, "unknown key %s in a step; if it belongs to %q, indent it further or move it inside the { }", yamlfile.Describe(word), first.Value)
	case nearest == name && name != "settle" && rest == "":
		return l.Errorf(word, "the step %q has no value", name)
	case nearest == name && name != "settle":
		return l.Errorf(word, "unknown step %s; try %q", yamlfile.Describe(word), name+": "+rest)
	}
	return l.Errorf(word, "unknown step %s; %s", yamlfile.Describe(word), words.Suggest(name, stepNames))
}

func (l *loader) duration(key string, n *yamlfile.Node, into *Duration) error {
	if !yamlfile.IsScalar(n) {
		return l.Errorf(n, "%s takes a duration such as 30s, not %s", key, yamlfile.Describe(n))
	}
	text := n.Value
	if _, err := strconv.Atoi(text); err == nil && key == "gracePeriod" {
		text += "s" // as kubectl's --grace-period
	}
	if err := into.UnmarshalText([]byte(text)); err != nil {
		return l.Errorf(n, "%s: %w", key, err)
	}
	return nil
}

func (l *loader) time(key string, n *yamlfile.Node, into *time.Time) error {
	text := strings.Replace(n.Value, " ", "T", 1) // as date --rfc-3339 and databases print it
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		parsed, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	if err != nil {
		unquoted := *n
		unquoted.Style, unquoted.Tag = 0, "!!timestamp"
		if !yamlfile.IsScalar(n) || unquoted.Decode(&parsed) != nil {
			return l.Errorf(n, "%s takes a time such as 2030-01-02T15:04:05Z, not %s", key, yamlfile.Describe(n))
		}
	}
	*into = parsed.UTC()
	return nil
}

func (l *loader) fields(key string, n *yamlfile.Node, into *Fields) error {
	if !yamlfile.IsMapping(n) {
		return l.Errorf(n, "%s takes a mapping, not %s", key, yamlfile.Describe(n))
	}
	read := l.Object
	if key == "config" || key == "with" {
		read = l.Value
	}
	value, err := read(n)
	if fields, _ := value.(Fields); len(fields) > 0 {
		*into = fields
	}
	return err
}
