package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

// awaitingCache holds back the answer to a write until the server's watch cache has seen it.
// The next write starts from that cache, and whether it counts as a change can depend on what is there.
func awaitingCache(send sender) sender {
	return func(ctx context.Context, r request) (reply, bool) {
		got, said := send(ctx, r)
		var written metav1.PartialObjectMetadata
		if r.verb == "get" || json.Unmarshal(got.body, &written) != nil || written.Name == "" || written.ResourceVersion == "" {
			return got, said
		}
		// The cache answers a read that names a version, once it has reached that version.
		send(ctx, request{
			verb: "get", kind: r.kind, namespace: r.namespace, name: written.Name,
			query: url.Values{"resourceVersion": {written.ResourceVersion}},
		})
		return got, said
	}
}

// From the cache, a Job has labels that are not stored, so each of these writes is a change. From etcd, only the first is.
func TestWritesDoNotRaceWithTheRealServersCache(t *testing.T) {
	if !realcluster.Available() {
		t.Skip("needs a real server: set KUBEBUILDER_ASSETS")
	}
	scripts := make([]script, 24)
	for i := range scripts {
		scripts[i] = script{name: fmt.Sprint("writer ", i), steps: append([]string{"create job/a"}, slices.Repeat([]string{"put job/a/status"}, 40)...)}
	}
	score(t, scripts, askRealServer(t, scripts), entrances[:1])
}

// askRacersAgain replaces the answers of the scripts that differ and that wait for the server's watches
// or loops. Those work in real time, so a late event looks like a difference. A true one shows twice.
func askRacersAgain(t *testing.T, scripts []script, answers [][]answer) {
	var racers []script
	var places []int
	for i, s := range scripts {
		if !slices.Contains(s.steps, "events") && !slices.Contains(s.steps, "settle") {
			continue
		}
		found, _ := differences(s, answers[i], simulate(t, s, entrances[0], new(bool)), entrances[0].view)
		if found = slices.DeleteFunc(found, explained); len(found) > 0 {
			t.Logf("RETRIED %s", found[0])
			racers, places = append(racers, s), append(places, i)
		}
	}
	if len(racers) == 0 {
		return
	}
	for i, again := range askRealServer(t, racers) {
		answers[places[i]] = again
	}
}
