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

// String gives a short form such as "patch node/a".
func (s Step) String() string {
	switch {
	case len(s.Apply) > 1:
		return fmt.Sprintf("apply %s and %d more", s.Apply[0], len(s.Apply)-1)
	case len(s.Apply) == 1:
		return "apply " + s.Apply[0].String()
	case s.Patch != nil:
		return join("patch", s.Patch.Object, s.Patch.Subresource)
	case s.Delete != nil:
		return join("delete", s.Delete.Object, s.Delete.Objects, s.Delete.Selector)
	case s.Wait != nil:
		return "wait " + s.Wait.String()
	case s.Settle:
		return "settle"
	case s.Expect != nil:
		return join("expect", s.Expect.subject(), phrase("within", s.Expect.Within))
	}
	return s.fault()
}

func (s Step) fault() string {
	switch {
	case s.Fail != nil:
		return join("fail", s.Fail.Call.String(), phrase("with", s.Fail.Code), times(s.Fail.Times))
	case s.LoseReply != nil:
		return join("lose the reply to", s.LoseReply.Call.String(), times(s.LoseReply.Times))
	case s.Delay != nil:
		return join("delay", s.Delay.Call.String(), phrase("for", s.Delay.For))
	case s.Crash != nil:
		return join("crash", s.Crash.Controller, phrase("after", s.Crash.After), phrase("for", s.Crash.DownFor))
	case s.Lag != nil:
		return join("lag", watches(s.Lag.Controller, s.Lag.Resource), phrase("for", s.Lag.For))
	case s.ExpireWatch != nil:
		return join("expire", watches(s.ExpireWatch.Controller, s.ExpireWatch.Resource))
	case s.StopKubelet != nil:
		return join("stop the kubelet of", s.StopKubelet.Node, phrase("for", s.StopKubelet.For))
	case s.Interleave != nil:
		var steps []string
		for _, step := range s.Interleave.Steps {
			steps = append(steps, step.String())
		}
		return join("interleave", strings.Join(steps, ", "), "before", s.Interleave.Before.String())
	}
	return "nothing"
}

func watches(controller, resource string) string {
	if resource == "" {
		return "the watches of " + controller
	}
	return join("the", resource, "watch of", controller)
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
		return d.step().fault()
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
