package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

// join makes a phrase of the parts that are not empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// phrase gives "word value", or nothing for the zero value.
func phrase[T comparable](word string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return join(word, fmt.Sprint(value))
}

func nth(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf("(no. %d)", n)
}

func times(n int) string {
	if n < 2 {
		return ""
	}
	return words.Count(n, "time")
}

// String gives a short form such as "patch nodes/a by maintenance".
func (c Call) String() string {
	target := c.Resource
	if c.Name != "" {
		target = cmp.Or(c.Resource, "*") + "/" + c.Name
	}
	actor := c.Controller
	if c.Reconciler != "" {
		actor = strings.TrimPrefix(actor+"/"+c.Reconciler, "/")
	}
	verb, subresource := c.Verb, c.Subresource
	if subresource == "none" {
		subresource = ""
	}
	if verb == "" {
		verb = join("any call", phrase("on", join(target, subresource)))
		target, subresource = "", ""
	}
	return join(verb, target, subresource, phrase("of", c.Service), phrase("in", c.Namespace), phrase("by", actor), nth(c.Nth))
}

func (p *Patch) describe() string { return join("patch", p.Object, p.Subresource) }

func (d *Delete) describe() string { return join("delete", d.Object, d.Objects, d.Selector) }

func (e *Expect) describe() string {
	return join("expect", e.label(), e.subject(), phrase("within", e.Within))
}

func (f *Fail) describe() string {
	return join("fail", f.Call.String(), phrase("with", f.Code), phrase("with its connection", f.Connection), times(f.Times))
}

func (lose *LoseReply) describe() string {
	return join("lose the reply to", lose.Call.String(), phrase("with its connection", lose.Connection), times(lose.Times))
}

func (d *Delay) describe() string { return join("delay", d.Call.String(), phrase("for", d.For)) }

func (crash *Crash) describe() string {
	return join("crash", crash.Controller, phrase("after", crash.After), phrase("for", crash.DownFor),
		crash.StaleList.describe())
}

func (l *Lag) describe() string {
	return join("lag", watches(l.Controller, l.Resource), phrase("for", l.For))
}

func (e *ExpireWatch) describe() string { return join("expire", watches(e.Controller, e.Resource)) }

func (k *StopKubelet) describe() string {
	return join("stop the kubelet of", k.Node, phrase("for", k.For))
}

func (i *Interleave) describe() string {
	var steps []string
	for _, step := range i.Steps {
		steps = append(steps, step.String())
	}
	return join("interleave", strings.Join(steps, ", "), "before", i.Before.String())
}

func watches(controller, resource string) string {
	if resource == "" {
		return "the watches of " + controller
	}
	return join("the", resource, "watch of", controller)
}

func (e *Expect) label() string {
	if e.Name == "" {
		return ""
	}
	return "[" + e.Name + "]"
}

func (e *Expect) subject() string {
	switch {
	case e.CEL != "":
		return words.Shorten(strings.Join(strings.Fields(e.CEL), " "), 60)
	case e.Absent:
		return e.Object + " absent"
	case e.Count != nil:
		return join(fmt.Sprint(*e.Count), e.Objects, phrase("with", e.Selector))
	}
	return e.Object + e.Objects
}

// String gives a short form such as "hold the pods watch of web at event 3 for 5s".
func (d Departure) String() string {
	if d.Shuffle != 0 {
		return phrase("shuffle with seed", d.Shuffle)
	}
	if d.Hold == nil {
		return d.Step().String()
	}
	hold, action := d.Hold, ""
	switch {
	case hold.Call != nil:
		action = hold.Call.String()
	case hold.Watch != nil:
		action = join(watches(hold.Watch.Controller, hold.Watch.Resource), phrase("at event", max(hold.Watch.Nth, 1)))
	case hold.Reconcile != nil:
		turn := hold.Reconcile
		action = join("the reconcile", phrase("of", turn.Key), "by", strings.TrimSuffix(turn.Controller+"/"+turn.Reconciler, "/"), nth(turn.Nth))
	case hold.StandIn != nil:
		action = join("the turn of", hold.StandIn.Name, nth(hold.StandIn.Nth))
	}
	text := join("hold", action, phrase("for", hold.For))
	if hold.Every {
		text += ", and every later one"
	}
	if hold.Relist {
		text += ", then relist"
	}
	return text
}
