package engine

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

const staleList = "staleList"

// resolveStaleList notes which resource a crash's older list is of.
func (e *engine) resolveStaleList(crash *fault) (err error) {
	if stale := crash.crash.StaleList; stale != nil {
		crash.resource, _, err = e.watched(stale.Resource)
	}
	return err
}

// armStaleList follows a crash that asks for it. It is a fault of its own, since it can be idle when the crash is not.
func (e *engine) armStaleList(crash *fault) {
	if stale := crash.crash.StaleList; stale != nil {
		e.arm(&fault{
			kind: staleList, origin: crash.origin, crash: crash.crash,
			controller: crash.crash.Controller, resource: crash.resource,
			until: e.now() + time.Duration(crash.crash.DownFor+stale.For),
		}, 1, 1)
	}
}

// do has the API server carry out a call: from its lagging cache, if a fault wants that and the request allows it.
func (e *engine) do(c *call) *apiserver.Response {
	if c.req.Verb != apiserver.List || e.faults.off {
		return e.server.Do(c.req)
	}
	resource := c.req.Kind.Resource
	for _, f := range slices.Backward(e.faults.armed) {
		if f.kind != staleList || f.controller != c.process.Name() || e.now() >= f.until ||
			cmp.Or(f.resource, resource) != resource {
			continue
		}
		if lacks := e.missedBy(f, resource); lacks.changes > 0 && acceptsVersion(c.req.List, lacks.after) {
			return e.listOlder(c, f, lacks)
		}
	}
	return e.server.Do(c.req)
}

// acceptsVersion reports whether a list can be answered, in one piece, by a cache that has reached only that version.
// A list with no resourceVersion must be consistent. The cache ignores a limit only at version 0.
func acceptsVersion(list metav1.ListOptions, version uint64) bool {
	atLeast, err := strconv.ParseUint(list.ResourceVersion, 10, 64)
	paged := list.Continue != "" || list.Limit > 0 && atLeast > 0
	return err == nil && atLeast <= version && !paged && list.ResourceVersionMatch != metav1.ResourceVersionMatchExact
}

// gap is what a lagging cache lacks of one resource.
type gap struct {
	changes int
	// after is the last version that the cache has, and since the time of the first change that it lacks.
	after uint64
	since time.Duration
}

// missedBy finds the gap in the log. The objects that a run begins with are older than any cache.
func (e *engine) missedBy(f *fault, resource string) (lacks gap) {
	stale, beforeCrash := f.crash.StaleList, 0
	stopped := e.events[f.armedAt-1].At - time.Duration(stale.Behind)
	for _, event := range slices.Backward(e.events) {
		if event.Type == replay.Loaded || stale.Behind > 0 && event.At < stopped {
			break
		}
		for _, change := range slices.Backward(event.Changes) {
			version, err := strconv.ParseUint(change.Object.Meta().GetResourceVersion(), 10, 64)
			if change.Ref.Resource != resource || err != nil {
				continue
			}
			lacks = gap{lacks.changes + 1, version - 1, event.At}
			if event.Seq > f.armedAt {
				continue
			}
			if beforeCrash++; beforeCrash == stale.Changes {
				return lacks
			}
		}
	}
	return lacks
}

// listOlder answers a list as of the start of a gap, and holds back the watches that would close it.
func (e *engine) listOlder(c *call, f *fault, lacks gap) *apiserver.Response {
	older := *c.req
	older.List.ResourceVersion = strconv.FormatUint(lacks.after, 10)
	older.List.ResourceVersionMatch, older.List.Limit = metav1.ResourceVersionMatchExact, 0
	response := e.server.Do(&older)
	if response.Code == http.StatusGone {
		e.notModelled("a list of " + c.req.Kind.Resource + " that is older than the history kept")
	}
	if response.Err != nil {
		return e.server.Do(c.req)
	}
	lasts := f.until - e.now()
	e.fired(f, c.process, nil, lasts, fmt.Sprintf("%s lists %s from a cache that lacks %s, from %s on",
		f.controller, c.req.Kind.Resource, words.Count(lacks.changes, "change"), lacks.since))
	e.holdWatches(c.process.controller, c.req.Kind.Resource, lasts, false)
	return response
}
