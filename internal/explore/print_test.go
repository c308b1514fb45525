package explore

import (
	"slices"
	"testing"

	"github.com/reconsim/reconsim/replay"
)

func TestASymptomIsToldOnce(t *testing.T) {
	web, db := replay.Finding{Name: "expect", Message: "web"}, replay.Finding{Name: "expect", Message: "db"}
	got := (&Result{}).account(&Failure{Finding: web, Also: []replay.Finding{web, db, db}, FirstRun: 2, LogFile: "a.jsonl"})
	if want := []string{"also seen as expect: db", "found in run 2", "its log is a.jsonl"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
