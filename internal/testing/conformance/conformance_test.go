package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	m.Run()
}

// entrance is one way into the simulator.
type entrance struct {
	name string
	view sight
	open func(apiserver.Backend) sender
}

var entrances = []entrance{
	{"HTTP", everything, func(b apiserver.Backend) sender { return overHTTP(clients.Config(b), false) }},
	{"protobuf", typed, func(b apiserver.Backend) sender { return overHTTP(clients.Config(b), true) }},
	{"clientset", typed, func(b apiserver.Backend) sender { return throughClientset(clients.Clientset(b)) }},
	{"client", typed, func(b apiserver.Backend) sender { return throughClient(clients.Client(b, kinds.Scheme())) }},
	{"HTTP with managedFields left until an apply, as in a run", unowned, func(b apiserver.Backend) sender { return overHTTP(clients.Config(b), false) }},
}

// ownerWatch notices a write that changes nothing but the owners of an object that has not been applied.
type ownerWatch struct {
	*apiserver.Direct
	noticed *bool
}

func (w ownerWatch) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	resp, err := w.Direct.Call(ctx, req)
	if err != nil {
		return nil, err
	}
	applied := func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply }
	for _, change := range resp.Changes {
		if change.Old == nil || change.Deleted || slices.ContainsFunc(change.New.GetManagedFields(), applied) ||
			equality.Semantic.DeepEqual(change.New.GetManagedFields(), change.Old.GetManagedFields()) {
			continue
		}
		undone := change.New.DeepCopyObject().(kinds.Object)
		undone.SetManagedFields(change.Old.GetManagedFields())
		undone.SetResourceVersion(change.Old.GetResourceVersion())
		if equality.Semantic.DeepEqual(undone, change.Old) {
			*w.noticed = true
		}
	}
	return resp, nil
}

// simulate runs a script on a new server. Steps that the entrance cannot say go over HTTP.
// It sets ownersOnly if a write changed nothing but owners.
func simulate(t *testing.T, s script, through entrance, ownersOnly *bool) (answers []answer) {
	synctest.Test(t, func(t *testing.T) {
		options, manifests := apiserver.Options{ManagedFields: through.view != unowned}, definitions()
		if s.worded {
			options.StoreDefaultRoles, options.NoControllers, options.OwnerReferencePermissions = true, true, true
		}
		if s.hooked {
			options.Webhooks, manifests = handlers{}, slices.Concat(manifests, webhooks("https://webhooks.invalid", nil))
		}
		server := apiserver.New(options)
		must(server.Load(manifests))
		backend := ownerWatch{apiserver.NewDirect(server), ownersOnly}
		send, plain := through.open(backend), overHTTP(clients.Config(backend), false)
		answers = run(t, s, func(ctx context.Context, r request) (reply, bool) {
			if backend.Kinds().ByGVK(r.kind.GVK) != nil { // A client does not ask for a kind that discovery lacks.
				if got, said := send(ctx, r); said {
					return got, true
				}
			}
			return plain(ctx, r)
		})
	})
	return answers
}

// score counts the steps that were compared and what differs, and fails the test for each difference that is not explained.
func score(t *testing.T, scripts []script, real [][]answer, through []entrance) (requests, differing int) {
	var excused int
	for i, s := range scripts {
		var found []string
		var compared int
		var ownersOnly bool
		for _, e := range through {
			view := e.view
			if view == unowned && ownersOnly {
				view = unversioned
				excused++
			}
			found, compared = differences(s, real[i], simulate(t, s, e, &ownersOnly), view)
			for _, difference := range found {
				if !explained(difference) {
					t.Errorf("through %s, %s", e.name, difference)
				}
			}
			if len(found) > 0 {
				break
			}
		}
		requests, differing = requests+compared, differing+len(found)
	}
	if excused > 0 {
		t.Logf("%d scripts have a write that changes only owners, so a run's versions and events were not compared in them", excused)
	}
	return requests, differing
}

func TestWrittenCases(t *testing.T) {
	scripts := writtenCases(t, "cases")
	real := realAnswers(t, "cases.jsonl", scripts)
	requests, differing := score(t, scripts, real, entrances)
	t.Logf("the simulator agrees on %s written cases (%d steps compared), through every client", share(len(scripts)-differing, len(scripts)), requests)
	if differing*100 > len(scripts) {
		t.Error("fewer than 99% of the written cases agree")
	}

	var sayable, whole, inOutcome int
	for i, s := range scripts {
		if s.hooked { // The fake has no admission.
			continue
		}
		if got := onStockFake(t, s); got != nil {
			sayable++
			if found, _ := differences(s, real[i], got, typed); found == nil {
				whole++
			}
			if found, _ := differences(s, real[i], got, outcomes); found == nil {
				inOutcome++
			}
		}
	}
	t.Logf("controller-runtime's stock fake client agrees on %s of the cases that it can be asked, and on %s by success, code and reason alone",
		share(whole, sayable), share(inOutcome, sayable))
}

// TestWordedCases also compares messages and warnings, which people read to mend a role or a pod.
func TestWordedCases(t *testing.T) {
	scripts := writtenCases(t, "worded")
	real := realAnswers(t, "worded.jsonl", scripts)
	for start, end := 0, 0; start < len(scripts); start = end {
		topic, _, _ := strings.Cut(scripts[start].name, ":")
		for end < len(scripts) && strings.HasPrefix(scripts[end].name, topic+":") {
			end++
		}
		requests, differing := score(t, scripts[start:end], real[start:end], entrances)
		t.Logf("%s: the simulator agrees on %s cases (%d steps compared)", topic, share(end-start-differing, end-start), requests)
	}
}

func share(part, all int) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", part, all, 100*float64(part)/float64(all))
}

// onStockFake gives the fake every help that its builder offers without writing the server's logic for it.
func onStockFake(t *testing.T, s script) (answers []answer) {
	scheme := runtime.NewScheme() // The fake adds to it.
	must(0, clientgoscheme.AddToScheme(scheme))
	must(0, apiextensionsv1.AddToScheme(scheme))
	builder := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(request{kind: kindNamed("widget")}.blank("").(client.Object))
	if s.managedFields {
		builder.WithReturnManagedFields()
	}
	synctest.Test(t, func(t *testing.T) {
		send := throughClient(builder.Build())
		answers = run(t, s, func(ctx context.Context, r request) (got reply, said bool) {
			defer func() {
				if failure := recover(); failure != nil {
					got, said = replyOf(nil, fmt.Errorf("panic: %v", failure)), true
				}
			}()
			return send(ctx, r)
		})
	})
	return answers
}

func TestEachFieldSpoiled(t *testing.T) {
	scripts := sweeps()
	requests, differing := score(t, scripts, realAnswers(t, "sweep.jsonl.gz", scripts), entrances[:1])
	t.Logf("the simulator agrees on %s requests that each spoil one field", share(requests-differing, requests))
}

// CONFORMANCE_REQUESTS asks for more requests than are recorded, which takes a real server.
func TestGeneratedSequences(t *testing.T) {
	wanted := 1000
	if more := os.Getenv("CONFORMANCE_REQUESTS"); more != "" {
		wanted = must(strconv.Atoi(more))
	}
	scripts := sequences(wanted)
	requests, differing := score(t, scripts, realAnswers(t, "generated.jsonl.gz", scripts), entrances)
	t.Logf("the simulator agrees on %s generated sequences (%d requests compared), through every client", share(len(scripts)-differing, len(scripts)), requests)
}
