package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// Terminal holds the parameters of [TerminalErrorsNotRequeued].
//
// An error is permanent if it is terminal, if its text says that it was, or if Permanent,
// Types or Reasons match a link of its chain. If none of those is set, an error is also
// permanent if the object alone caused it and retrying never cured it.
type Terminal struct {
	// Controller, Reconciler and Resource narrow whose reconciles count.
	Controller string `json:"controller,omitempty"`
	Reconciler string `json:"reconciler,omitempty"`
	Resource   string `json:"resource,omitempty"`
	// Permanent is a regular expression for messages.
	Permanent string `json:"permanent,omitempty"`
	// Types are Go types such as "*v1.SpecError", and Reasons API reasons such as "Invalid".
	Types   []string `json:"types,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	// Child is a resource of which each object without a permanent failure must come to own one.
	// If it is empty, an object must own something if its last reconcile gave up on a transient error.
	Child string `json:"child,omitempty"`
}

// Validate reports a mistake in the parameters.
func (p Terminal) Validate() error {
	_, err := pattern("permanent", p.Permanent)
	return err
}

// TerminalErrorsNotRequeued promises that after a permanent failure a key runs again only for
// an independent cause, and that once the cluster has settled every valid object has its child.
func TerminalErrorsNotRequeued(p Terminal) Invariant {
	permanent, err := pattern("permanent", p.Permanent)
	return ready("terminal-errors-not-requeued", err, func() Observer {
		return (&terminals{Terminal: p, isPermanent: permanent, open: map[int]*attempt{}, last: map[queueKey]*attempt{}}).observe
	})
}

// hopelessRetries is how often an error must be retried in vain to be taken for permanent.
const hopelessRetries = 3

// blamesObject matches errors that are about the object even though the reconcile read others.
var blamesObject = regexp.MustCompile(`(?i)invalid|validat|permanent|unsupported`)

type queueKey struct{ actor, reconciler, key string }

type terminals struct {
	Terminal
	isPermanent func(message string) bool
	open        map[int]*attempt
	last        map[queueKey]*attempt
}

// attempt is one reconcile.
type attempt struct {
	began, ended *replay.Event
	// object is what it was for, and uid and generation say which spec it read.
	object     replay.Ref
	uid        types.UID
	generation int64
	// found and left are the object's resourceVersions at its start and its end.
	found, left string
	failed      failures
	// readOthers is set if it may depend on more than its object, and panicked if it panicked.
	readOthers, panicked bool
	// requeued is set if only the result before it woke it.
	requeued bool

	permanent, suspect bool
	// first is the first of the suspects that failed alike, and retries counts the requeued ones since.
	first, firstRetry *attempt
	retries           int
}

func (t *terminals) observe(run *Run, event *replay.Event) {
	if atRest(event) {
		t.conclude(run, event)
	}
	if !from(event, t.Controller, t.Reconciler) {
		return
	}
	key := queueKey{actor: event.Actor, reconciler: event.Reconciler}
	if event.Type == replay.Began && event.Reconcile.Key != "" {
		key.key = event.Reconcile.Key
		t.begin(run, t.last[key], event)
		return
	}
	now := t.open[event.Pass]
	switch {
	case now == nil:
	case event.Type == replay.Panicked:
		now.panicked = true
	case event.Type == replay.Ended:
		delete(t.open, event.Pass)
		if key.key = event.Reconcile.Key; event.Result.Label != crashed && (t.Resource == "" || t.Resource == now.object.Resource) {
			now.ended = event
			t.end(run, t.last[key], now)
			t.last[key] = now
		}
	case event.Call != nil && !kinds.Incidental(event.Call.Ref.Resource):
		now.noteCall(run, event)
	}
}

func (t *terminals) begin(run *Run, before *attempt, began *replay.Event) {
	now := &attempt{began: began}
	now.identify(run, began.Reconcile.Object)
	t.open[began.Seq] = now
	causes := began.Reconcile.Causes
	now.requeued = before != nil && len(causes) > 0 && !slices.ContainsFunc(causes, func(cause replay.Cause) bool {
		return cause.By != replay.ByBackoff && cause.By != replay.ByTimer || cause.Event != before.ended.Seq
	})
	if now.requeued && before.permanent {
		failRetry(run, before, now, "")
	}
}

func (a *attempt) identify(run *Run, ref replay.Ref) {
	a.object = ref
	if object := run.State().Get(ref); object != nil {
		a.uid, a.generation, a.found = object.Meta().GetUID(), object.Meta().GetGeneration(), object.Meta().GetResourceVersion()
	}
}

func (a *attempt) noteCall(run *Run, event *replay.Event) {
	call := event.Call
	if a.object.Name == "" && call.Verb == "get" && isAbout(a.began.Reconcile, call.Ref) {
		a.identify(run, call.Ref)
	}
	a.readOthers = a.readOthers || nameOf(call.Ref) != nameOf(a.object)
	if event.Type == replay.Called && (call.Code != http.StatusNotFound || call.Writes() || call.Fault != "") {
		a.failed.note(event)
	}
}

func (t *terminals) declared(link replay.Error) bool {
	return t.isPermanent(link.Message) || slices.Contains(t.Types, link.Type) || slices.Contains(t.Reasons, link.Reason)
}

func (t *terminals) end(run *Run, before, now *attempt) {
	result := now.ended.Result
	if len(result.Errors) > 0 {
		run.Judged()
		message := result.Errors[0].Message
		// An error that is joined with a transient one has to be retried for that one's sake.
		disturbed := now.panicked || slices.ContainsFunc(now.failed, func(failed *replay.Event) bool {
			return isTransient(failed.Call) && !slices.Contains(t.Reasons, failed.Call.Reason)
		})
		now.permanent = result.Terminal || !disturbed && (strings.Contains(message, "terminal error") || slices.ContainsFunc(result.Errors, t.declared))
		now.suspect = !now.permanent && t.Permanent == "" && len(t.Types)+len(t.Reasons) == 0 && len(now.failed) == 0 && !now.panicked &&
			now.uid != "" && (!now.readOthers || blamesObject.MatchString(message)) &&
			!slices.ContainsFunc(result.Errors, func(link replay.Error) bool { return link.Code != 0 })
	}
	if object := run.State().Get(now.object); object != nil {
		now.left = object.Meta().GetResourceVersion()
	}
	now.first = now
	if before == nil || !before.suspect {
		return
	}
	// Some kinds keep no generation. For those, any write between reconciles may be a new spec.
	if now.uid != before.uid || now.generation != before.generation || now.generation == 0 && now.found != before.left {
		before.giveUp(run, "until the object changed")
	} else if now.suspect && result.Errors[0].Message == before.ended.Result.Errors[0].Message {
		now.first, now.firstRetry, now.retries = before.first, before.firstRetry, before.retries
		if now.requeued {
			now.firstRetry, now.retries = cmp.Or(now.firstRetry, now), now.retries+1
		}
	}
}

// giveUp fails the run if a suspect error, which is now known never to have healed, was retried.
func (a *attempt) giveUp(run *Run, until string) {
	if a.retries >= hopelessRetries {
		failRetry(run, a.first, a.firstRetry, fmt.Sprintf("it was retried %d times, %s, and failed in the same way with no call failing", a.retries, until))
	}
}

func failRetry(run *Run, failed, retry *attempt, why string) {
	details := []string{"error: " + failed.ended.Result.Errors[0].Message}
	switch {
	case why != "":
		details = append(details, why)
	case !failed.ended.Result.Terminal && strings.Contains(details[0], "terminal error"):
		details = append(details, "it was terminal until something wrapped it with %v; wrap it with %w")
	}
	run.Fail(replay.Finding{
		Message:  fmt.Sprintf("%s retried %s after a permanent failure, with nothing else to wake it.", failed.began.Actor, failed.name()),
		Evidence: []int{failed.began.Seq, failed.ended.Seq, retry.began.Seq},
		Details:  details,
		Cause:    failed.began.Actor + " retried",
	})
}

func (a *attempt) name() string {
	if a.object.Name == "" {
		return a.began.Reconcile.Key
	}
	return a.object.String()
}

func (t *terminals) conclude(run *Run, settled *replay.Event) {
	if len(t.last) == 0 {
		return
	}
	parents := t.parents(run)
	for _, last := range slices.SortedFunc(maps.Values(t.last), func(a, b *attempt) int { return a.began.Seq - b.began.Seq }) {
		if last.suspect && settled.Settling.Final {
			last.giveUp(run, "to the end of the run")
		}
		object := run.State().Get(last.object)
		if object == nil || object.Meta().GetDeletionTimestamp() != nil {
			continue
		}
		if parents[object.Meta().GetUID()] {
			run.Judged()
			continue
		}
		finding := replay.Finding{Evidence: []int{last.began.Seq, last.ended.Seq, settled.Seq}, Cause: last.began.Actor + " childless"}
		switch dropped := t.dropped(last); {
		case dropped != nil:
			finding.Message = fmt.Sprintf("%s has no child, since %s gave up on a transient error.", last.name(), last.began.Actor)
			finding.Evidence = append(finding.Evidence, dropped.Seq)
		case t.Child != "" && !last.permanent && !last.suspect:
			finding.Message = fmt.Sprintf("%s had no permanent failure, but owns no %s.", last.name(), t.Child)
		default:
			continue
		}
		run.Judged()
		run.Fail(finding)
	}
}

// parents returns the objects that own a child.
func (t *terminals) parents(run *Run) map[types.UID]bool {
	parents := map[types.UID]bool{}
	for _, resource := range run.State().Resources() {
		if t.Child != "" && t.Child != resource {
			continue
		}
		for _, child := range run.State().List(resource) {
			for _, owner := range child.Meta().GetOwnerReferences() {
				parents[owner.UID] = true
			}
		}
	}
	return parents
}

// dropped returns the call whose transient failure a reconcile made terminal, or the create whose failure it swallowed.
func (t *terminals) dropped(a *attempt) *replay.Event {
	result := a.ended.Result
	for _, failed := range a.failed {
		call := failed.Call
		if !isTransient(call) || call.Code == http.StatusBadRequest || call.Code == http.StatusUnprocessableEntity || slices.Contains(t.Reasons, call.Reason) {
			continue
		}
		madeTerminal := result.Terminal && slices.ContainsFunc(result.Errors, func(link replay.Error) bool {
			return strings.HasSuffix(link.Type, ".terminalError") && strings.Contains(link.Message, call.Message) && a.onlyCallsFailed(link.Message)
		})
		swallowed := result.Label == "success" && call.Verb == "create" && call.Subresource == "" && call.Fault != "loseReply" && call.Reason != "AlreadyExists"
		if madeTerminal || swallowed {
			return failed
		}
	}
	return nil
}

// onlyCallsFailed reports whether each of some joined errors is that of a failed call.
func (a *attempt) onlyCallsFailed(joined string) bool {
	for line := range strings.SplitSeq(joined, "\n") {
		if !slices.ContainsFunc(a.failed, func(failed *replay.Event) bool { return strings.Contains(line, failed.Call.Message) }) {
			return false
		}
	}
	return true
}
