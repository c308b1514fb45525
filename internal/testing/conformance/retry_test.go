package conformance

import (
	"slices"
	"testing"
)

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
