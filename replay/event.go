package replay

import "time"

// Type says what an [Event] records, and so which of its sections are set.
type Type string

// The types of event.
const (
	// Loaded puts the scenario's objects, and those that every cluster has, into the store: Changes.
	Loaded Type = "loaded"
	// Stepped is one scenario step: Step, and Call and Changes if it wrote.
	Stepped Type = "step"
	// Called is one request by a controller or stand-in: Call, Changes, and Seen for what the answer held.
	Called Type = "call"
	// Read is a read from a manager's cache: Call (get or list; Code 404 for a miss) and Seen.
	Read Type = "read"
	// Delivered is a watch event reaching a controller: Delivery and Seen.
	Delivered Type = "deliver"
	// Began is the start of a reconcile, or of a process's pass: Reconcile.
	Began Type = "reconcile"
	// Ended is the end of one: Reconcile (the same as at its start) and Result.
	Ended Type = "result"
	// Faulted is a fault or a schedule departure taking effect: Fault.
	Faulted Type = "fault"
	// Started is a controller starting, for the first time or after a crash.
	Started Type = "start"
	// Stopped is a controller ending by itself: Note holds its error, if any.
	Stopped Type = "stop"
	// Panicked is a controller's panic, recovered or not: Note is the value and Stack the place.
	Panicked Type = "panic"
	// Leaked is a goroutine that outlived its controller's shutdown: Note is its state and Stack the place.
	Leaked Type = "leak"
	// Settled means that nothing changed for the quiet period: Settling. One before the final
	// one may have a Baseline too, of what fault-free runs had at that point.
	Settled Type = "settled"
	// Unsettled means that the run gave up waiting for that: Settling, and Note for why.
	// Pass is set if one reconcile spent its call budget repeating itself.
	Unsettled Type = "unsettled"
	// Probed starts a probe of the settled cluster: Note is "reconcile" (every key with no
	// timer pending is reconciled once more) or "restart" (Actor is restarted). A Settled
	// or Unsettled event ends it. Probes come after the final Settled event.
	Probed Type = "probe"
	// Compared holds what fault-free runs ended with: Baseline. It comes just before the final Settled event.
	// If Note names a check, it holds what that check's reference runs ended with.
	Compared Type = "baseline"
	// Finished is the last event of a whole log: Verdict.
	Finished Type = "verdict"
)

// ScenarioActor is the Actor of everything that the scenario itself does.
const ScenarioActor = "scenario"

// Event is one line of the log. Events are never changed once they are logged.
type Event struct {
	// Seq numbers the events from 1, without gaps.
	Seq int `json:"n"`
	// At is the virtual time since [Header.Start].
	At   time.Duration `json:"at"`
	Type Type          `json:"type"`
	// Actor is a controller's name, a stand-in's name or [ScenarioActor].
	Actor string `json:"actor,omitempty"`
	// StandIn is set if Actor is one of Kubernetes' own controllers, not a hosted one.
	StandIn bool `json:"standIn,omitempty"`
	// Reconciler is the controller inside a manager that acted.
	Reconciler string `json:"reconciler,omitempty"`
	// Pass is the Seq of the [Began] event that this one belongs to, or 0.
	Pass int `json:"pass,omitempty"`

	Step      *Step      `json:"step,omitempty"`
	Call      *Call      `json:"call,omitempty"`
	Delivery  *Delivery  `json:"delivery,omitempty"`
	Reconcile *Reconcile `json:"reconcile,omitempty"`
	Result    *Result    `json:"result,omitempty"`
	Fault     *Fault     `json:"fault,omitempty"`
	Settling  *Settling  `json:"settling,omitempty"`
	Baseline  *Baseline  `json:"baseline,omitempty"`
	Verdict   *Verdict   `json:"verdict,omitempty"`

	// Seen lists the object versions that this event showed to Actor.
	Seen []Version `json:"seen,omitempty"`
	// Changes lists what this event did to the store. The cluster's state is the fold of these.
	Changes []Change `json:"changes,omitempty"`

	// User, in a [Started] event, is who the controller's calls are authorized as, unless all are allowed.
	User string `json:"user,omitempty"`
	// IdleWebhooks, in a [Settled] event, has by controller the paths that no webhook configuration names.
	IdleWebhooks map[string][]string `json:"idleWebhooks,omitempty"`

	Note  string   `json:"note,omitempty"`
	Stack []string `json:"stack,omitempty"`
}

// Hosted reports whether a controller under test caused the event.
func (e *Event) Hosted() bool { return e.Actor != "" && e.Actor != ScenarioActor && !e.StandIn }

// Step identifies a scenario step.
type Step struct {
	// Number counts from 1. The steps inside an interleave carry its number.
	Number int `json:"number"`
	// Text is a short form such as "patch node/a".
	Text string `json:"text"`
}

// Effect is what a call does to the thing that it names in an outside service.
type Effect string

// The effects. Creating or deleting a name a second time counts as doing nothing.
const (
	Reads   Effect = "read"
	Creates Effect = "create"
	Updates Effect = "update"
	Deletes Effect = "delete"
)

// Records names things at an outside host by number, since their ids may be secret.
// With neither field set, it is that of a DELETE whose path was no record's.
type Records struct {
	Created int   `json:"created,omitempty"`
	Deleted []int `json:"deleted,omitempty"`
}

// Call is a request and its answer.
type Call struct {
	// Service names an outside service. It is empty for the API server.
	Service string `json:"service,omitempty"`
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	// An eviction is a create on the subresource "eviction".
	Verb string `json:"verb"`
	// Effect is what a call to an outside service does, whose verb may be any word.
	// It is [Reads] too for a review or a token request, which creates nothing.
	Effect Effect `json:"effect,omitempty"`
	// Ref is the target. For a create with generateName, Name is the name that was given out, if any.
	Ref         Ref    `json:"ref"`
	Subresource string `json:"subresource,omitempty"`
	// GenerateName is the prefix that a create asked for.
	GenerateName string `json:"generateName,omitempty"`
	// Labels and Fields are the selectors of a list or watch.
	Labels string `json:"labels,omitempty"`
	Fields string `json:"fields,omitempty"`
	// PatchType is merge, json, strategic or apply. Patch is the body, left out for Secrets.
	PatchType string `json:"patchType,omitempty"`
	Patch     string `json:"patch,omitempty"`
	// Removals is the part of a Secret's patch that removes fields by name, which holds no values.
	Removals string `json:"removals,omitempty"`
	// Command is that of an exec, without the values of Secrets.
	Command string `json:"command,omitempty"`
	// Records is what an HTTP request created or deleted at an outside host.
	Records *Records `json:"records,omitempty"`
	// IfUID and IfVersion are the preconditions of an update, delete or eviction.
	IfUID     string `json:"ifUID,omitempty"`
	IfVersion string `json:"ifVersion,omitempty"`
	DryRun    bool   `json:"dryRun,omitempty"`
	// Sent is the Seq of the last event before a hosted controller sent the request.
	// What it was shown after that cannot have shaped it.
	Sent int `json:"sent,omitempty"`
	// Origin is the pass that started the calling goroutine, if that pass has since ended.
	Origin int `json:"origin,omitempty"`
	// Source is the controller's file and line that made the call or the read, relative to its module,
	// such as "internal/controller/web.go:52". Informers' and recorders' calls have none.
	// CalledFrom is the controller's next line up the stack, which tells the users of one helper apart.
	Source     string `json:"source,omitempty"`
	CalledFrom string `json:"calledFrom,omitempty"`

	// Code is the HTTP status that the caller got, [CodeGaveUp] or [CodeNoConnection].
	// Reason and Message explain a refusal.
	Code    int    `json:"code"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Missing is set if the call was refused because the controller's roles lack something.
	Missing *Missing `json:"missing,omitempty"`
	// Fault is "fail" or "loseReply" if the answer was injected.
	Fault string `json:"fault,omitempty"`
}

// Unanswered is the Reason of a dial or a request that was refused because nothing in the test answers it.
const Unanswered = "Unanswered"

// CodeGaveUp is the Code of a call whose caller stopped waiting for the answer, as proxies log it.
const CodeGaveUp = 499

// CodeNoConnection is the Code of a call that got an error with no status, as proxies log it.
// Its Reason is ConnectionRefused or ConnectionReset.
const CodeNoConnection = 599

// Writes reports whether the call asks for a change.
func (c *Call) Writes() bool {
	if c.Effect != "" {
		return c.Effect != Reads
	}
	return c.Verb != "get" && c.Verb != "list" && c.Verb != "watch"
}

// Failed reports whether the caller got an error.
func (c *Call) Failed() bool { return c.Code >= 400 }

// Delivery is one watch event.
type Delivery struct {
	// Type is ADDED, MODIFIED or DELETED.
	Type string `json:"type"`
	// Cause is the Seq of the event that made the change.
	Cause int `json:"cause"`
}

// Reconcile says what a reconcile or a pass is for, and why it runs.
type Reconcile struct {
	// Key is "namespace/name" or "name" for a reconcile.Request, a process's own label
	// for a marked pass, and empty for the pass that spans a whole process.
	Key string `json:"key,omitempty"`
	// Object is the object that the key names, where that is known.
	Object Ref `json:"object,omitzero"`
	// Causes lists every reason that was waiting when it started. It is empty for a process.
	Causes []Cause `json:"causes,omitempty"`
}

// Wake is a kind of reason for a reconcile.
type Wake string

// The reasons for a reconcile.
const (
	ByWatch   Wake = "watch"   // a watch event; Event made the change
	ByList    Wake = "list"    // a cache's first list after a start, or a relist
	ByBackoff Wake = "backoff" // the rate limiter, after an error or Requeue; Event is that result
	ByTimer   Wake = "timer"   // RequeueAfter or AddAfter; Event is the result that set it, if any
	BySource  Wake = "source"  // a resync, a channel or another source of the controller's own
	ByProbe   Wake = "probe"   // forced by a probe
)

// Cause is one reason for a reconcile.
type Cause struct {
	By    Wake `json:"by"`
	Event int  `json:"event,omitempty"`
}

// Result is how a reconcile or a pass ended.
type Result struct {
	// Label is the result label of controller-runtime's metrics: success, error, requeue
	// or requeue_after. It is "crashed" if the controller was killed first.
	Label        string        `json:"label"`
	RequeueAfter time.Duration `json:"requeueAfter,omitempty"`
	// Terminal is set if controller-runtime treats the error as terminal.
	Terminal bool `json:"terminal,omitempty"`
	// Errors is the error and all that it wraps or joins, outermost first.
	Errors []Error `json:"errors,omitempty"`
}

// Error is one link of an error chain.
type Error struct {
	// Type is the Go type, such as "*errors.StatusError".
	Type    string `json:"type"`
	Message string `json:"message"`
	// Code and Reason are set for an API status.
	Code   int    `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Fault is a fault or a schedule departure that took effect. Actor is the one that it hit.
type Fault struct {
	// Kind is the name in the scenario: fail, loseReply, delay, crash, lag, expireWatch,
	// outage, reorder, stopKubelet, interleave or hold.
	Kind string `json:"kind"`
	// Text says what happened, such as "the pods watch of web is held for 5s".
	Text string `json:"text"`
	// For is how long it lasts, if it is timed.
	For time.Duration `json:"for,omitempty"`
	// Node is the node of a stopKubelet. If For is 0 the kubelet stays stopped.
	Node string `json:"node,omitempty"`
}

// Settling describes a wait for the cluster to settle.
type Settling struct {
	// Since is the Seq of the last step or fault before it.
	Since int `json:"since"`
	// Final marks the settling after the last step, when liveness is judged.
	Final bool `json:"final,omitempty"`
	// Number is set for an earlier one at which the cluster is judged too. It counts settle steps from 1.
	Number int `json:"number,omitempty"`
}
