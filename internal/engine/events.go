package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// Recorders name Events by the nanosecond, which never repeats on a real clock but does on a virtual one.

// renamedEvents has, by the name that recorders chose, the names that later Events were given in its place.
type renamedEvents map[types.NamespacedName][]string

func eventKey(req *apiserver.Request, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(req.Namespace, metav1.NamespaceDefault), Name: name}
}

// avoidEventClash renames a new Event whose name is taken.
func (e *engine) avoidEventClash(req *apiserver.Request) {
	if req.Verb != apiserver.Create || req.Body == nil {
		return
	}
	key := eventKey(req, req.Body.GetName())
	dot := strings.LastIndex(key.Name, ".") + 1
	stamp, err := strconv.ParseInt(key.Name[dot:], 16, 64)
	if err != nil || stamp < e.Start.UnixNano() {
		return
	}
	for e.server.Get("events", key.Namespace, req.Body.GetName()) != nil {
		stamp++
		req.Body.SetName(key.Name[:dot] + strconv.FormatInt(stamp, 16))
	}
	if given := req.Body.GetName(); given != key.Name {
		if e.renamed == nil {
			e.renamed = renamedEvents{}
		}
		e.renamed[key] = append(e.renamed[key], given)
	}
}

// redirectSeries sends a series to the Event that it repeats. It reports whether it has answered the call.
//
// The recorder of events.k8s.io patches the name that it chose, and the patch does not say which Event is meant.
// Told that there is none, it sends the whole Event, which does say. Only the patch that follows from that is logged.
func (e *engine) redirectSeries(c *call) bool {
	req := c.req
	if len(e.renamed) == 0 || !c.recordsEvent() || req.Kind.GVK.Group != eventsv1.GroupName || c.process.dead.Load() {
		return false
	}
	if len(e.renamed[eventKey(req, req.Name)]) > 0 && patchesSeries(req) {
		e.answer(c, answer{response: statusResponse(http.StatusNotFound, c.logged, 0)})
		return true
	}
	sent, ok := req.Body.(*eventsv1.Event)
	if !ok || req.Verb != apiserver.Create || sent.Series == nil {
		return false
	}
	key := eventKey(req, sent.Name)
	patch, err := json.Marshal(map[string]*eventsv1.EventSeries{"series": sent.Series})
	if err != nil || len(e.renamed[key]) == 0 {
		return false
	}
	for _, name := range append([]string{key.Name}, e.renamed[key]...) {
		if stored, found := e.server.Get("events", key.Namespace, name).(*corev1.Event); found && repeats(sent, stored) {
			req.Verb, req.Name, req.Body = apiserver.Patch, name, nil
			req.PatchType, req.Patch = types.StrategicMergePatchType, patch
			c.logged = describe(req)
			break
		}
	}
	return false
}

func patchesSeries(req *apiserver.Request) bool {
	return bytes.HasPrefix(req.Patch, []byte(`{"series":`))
}

// putsOffSeries answers a patch of a series at once, and leaves the write for a nanosecond later.
// A recorder sends all that are due one after another, in map order, and they can then be sorted.
func (e *engine) putsOffSeries(c *call) bool {
	faulted := c.plan.loseReply != nil || c.plan.crash != nil
	if e.Scenario.Version < 2 || !c.recordsEvent() || !patchesSeries(c.req) || faulted { // Format 1's logs must replay.
		return false
	}
	trial := *c.req
	trial.DryRun = []string{metav1.DryRunAll}
	response := e.server.Do(&trial)
	if response.Err != nil {
		return false
	}
	if len(e.series) == 0 {
		e.after(time.Nanosecond, e.writeSeries)
	}
	unheard := *c
	unheard.reply = make(chan answer, 1)
	e.series = append(e.series, &unheard)
	e.answer(c, answer{response: response})
	return true
}

func (e *engine) writeSeries() {
	series := e.series
	e.series = nil
	slices.SortStableFunc(series, compareCalls)
	for _, c := range series {
		e.execute(c)
	}
}

// repeats compares what a recorder does to tell that an Event has happened again.
func repeats(sent *eventsv1.Event, stored *corev1.Event) bool {
	return sent.Type == stored.Type && sent.Action == stored.Action && sent.Reason == stored.Reason &&
		sent.ReportingController == stored.ReportingController && sent.ReportingInstance == stored.ReportingInstance &&
		sent.Regarding == stored.InvolvedObject && ptr.Equal(sent.Related, stored.Related)
}
