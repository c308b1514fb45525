package replay

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

// String gives the event on one line. It shows no object's fields, and so no Secret's values.
func (e *Event) String() string {
	action, outcome := e.Describe()
	line := strings.TrimSpace(fmt.Sprintf("#%d %s %s", e.Seq, e.At, e.Actor)) + " " + action
	if outcome != "" {
		line += ": " + outcome
	}
	return words.Printable(line)
}

// Describe says what was done, such as "evict pod/web", and what came of it, such as "429 ...".
func (e *Event) Describe() (action, outcome string) {
	switch {
	case e.Type == Loaded:
		return "load", words.Count(len(e.Changes), "object")
	case e.Type == Stepped && e.Step != nil:
		if e.Call != nil && e.Call.Failed() {
			outcome = e.answer()
		}
		return fmt.Sprintf("step %d: %s", e.Step.Number, e.Step.Text), cmp.Or(outcome, e.Note)
	case e.Type == Read && e.Call != nil:
		return e.Call.action() + " (cached)", e.answer()
	case e.Call != nil:
		return e.Call.action(), e.answer()
	case e.Delivery != nil && len(e.Seen) > 0:
		return "deliver " + e.Seen[0].String(), fmt.Sprintf("%s by #%d", strings.ToLower(e.Delivery.Type), e.Delivery.Cause)
	case e.Reconcile != nil && e.Result != nil:
		return e.Reconcile.action() + " ends", e.Result.outcome()
	case e.Reconcile != nil:
		return e.Reconcile.action(), ""
	case e.Fault != nil:
		return "fault: " + e.Fault.Kind, e.Fault.Text
	case e.Type == Probed:
		return "probe: " + e.Note, ""
	case e.Type == Compared && e.Baseline != nil && e.Note != "":
		return "reference for " + e.Note, words.Count(e.Baseline.Runs, "run")
	case e.Baseline != nil && e.Type != Settled:
		return "baseline", words.Count(e.Baseline.Runs, "fault-free run")
	case e.Verdict != nil:
		return "verdict", string(e.Verdict.Outcome)
	}
	return string(e.Type), e.Note
}

func (c *Call) action() string {
	verb, target := c.Verb, c.Ref
	if target.Name == "" && c.GenerateName != "" {
		target.Name = c.GenerateName + "*"
	}
	var subresource string
	switch {
	case c.Verb == "create" && c.Subresource == "eviction":
		verb = "evict"
	case c.Verb == "create" && c.Subresource == "binding":
		verb = "bind"
	case c.Command != "":
		verb, subresource = "exec", c.Command
	default:
		subresource = c.Subresource
	}
	if c.PatchType == "apply" {
		verb = "apply"
	}
	parts := []string{c.Service, verb, target.String(), subresource, c.Labels, c.Fields}
	if c.DryRun {
		parts = append(parts, "(dry run)")
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (e *Event) answer() string {
	switch call := e.Call; {
	case call.Reason == "ConnectionRefused":
		return "connection refused (injected)"
	case call.Reason == "ConnectionReset" && call.Fault == "loseReply":
		return "connection reset (injected): the call took effect, and its reply was lost"
	case call.Reason == "ConnectionReset":
		return "connection reset (injected)"
	case call.Fault == "loseReply" && call.Records != nil && call.Records.Created != 0:
		return fmt.Sprintf("%d injected: it created record %d, and its reply was lost", call.Code, call.Records.Created)
	case call.Fault == "loseReply":
		return fmt.Sprintf("%d injected: the call took effect, and its reply was lost", call.Code)
	case call.Failed() && call.Fault != "":
		return strings.TrimSpace(fmt.Sprintf("%d %s", call.Code, call.Reason)) + " (injected)"
	case call.Failed():
		return strings.TrimSpace(fmt.Sprintf("%d %s", call.Code, cmp.Or(call.Message, call.Reason)))
	case call.Verb == "list" && call.Service == "":
		return words.Count(len(e.Seen), "object")
	case call.Records != nil && call.Records.Created != 0:
		return fmt.Sprint("created record ", call.Records.Created)
	case call.Command != "" || call.Subresource == "proxy":
	case call.Writes() && call.Service == "" && !call.DryRun && len(e.Changes) == 0:
		return "ok, no change"
	}
	return "ok"
}

func (r *Reconcile) action() string {
	switch {
	case r.Object.Name != "":
		return "reconcile " + r.Object.String()
	case len(r.Causes) > 0:
		return strings.TrimSpace("reconcile " + r.Key)
	}
	return strings.TrimSpace("pass " + r.Key)
}

func (r *Result) outcome() string {
	switch {
	case len(r.Errors) > 0 && r.Terminal:
		return "terminal error: " + strings.TrimPrefix(r.Errors[0].Message, "terminal error: ")
	case len(r.Errors) > 0:
		return "error: " + r.Errors[0].Message
	case r.RequeueAfter > 0:
		return "requeue after " + r.RequeueAfter.String()
	}
	return r.Label
}
