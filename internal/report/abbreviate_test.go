package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/replay"
)

func TestALongNameIsInFullOnlyAtFirstAndWhereItIsPasted(t *testing.T) {
	name := "shop" + strings.Repeat("-long", 12)
	result := Result{Name: "s", Outcome: replay.Violated, Unfinished: []string{"still failing: widget/" + name}}
	result.Findings = []Finding{{
		Finding: replay.Finding{
			Message: "widget/" + name + " lacks service/" + name + "-svc.",
			Details: []string{"refused: " + name}, Waiver: "{object: service/" + name + "-svc}",
		},
		Code: []Pointer{{Source: "a.go:1", Text: "create service/" + name + "-svc"}},
		Rows: []Row{
			{Action: "reconcile widget/" + name, Fields: []string{"spec.owner: " + name}},
			{Action: "create service/" + name + "-svc", Outcome: "422 " + name},
		},
	}}
	before, _ := json.Marshal(result)
	text := result.plainText()
	for _, want := range []string{
		"widget/" + name + " lacks service/shop-long-long-long-…-long-long-svc.", result.Findings[0].Waiver,
	} {
		if !strings.Contains(text, want) || strings.Count(text, name) != 2 {
			t.Errorf("want %q, and the name twice, in:\n%s", want, text)
		}
	}
	if after, _ := json.Marshal(result); string(after) != string(before) {
		t.Errorf("printing changed the result to %s", after)
	}
}

func TestNamesThatWouldLookAlikeStayWhole(t *testing.T) {
	padding := strings.Repeat("x", 30)
	a, b := Row{Action: "get pod/" + padding + "a" + padding}, Row{Action: "get pod/" + padding + "b" + padding}
	result := Result{Outcome: replay.Violated, Findings: []Finding{{Rows: []Row{a, b, a, b}}}}
	if text := result.plainText(); strings.Contains(text, "…") {
		t.Error(text)
	}
}
