package match_test

import (
	"testing"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/scenarios"
)

func TestWhatIsMadeAgainAfterADeleteIsNotFolded(t *testing.T) {
	settings := []scenarios.Manifest{{Fields: scenarios.Fields{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": scenarios.Fields{"namespace": "shop", "name": "settings"},
	}}}
	for deletion, want := range map[scenarios.Delete]bool{
		{Object: "cm/settings", Namespace: "shop"}: false,
		{Objects: "cm", Namespace: "shop"}:         false,
		{Object: "ns/shop"}:                        false,
		{Object: "cm/other", Namespace: "shop"}:    true,
		{Objects: "secrets", Namespace: "shop"}:    true,
		{Objects: "cm"}:                            true,
		{Object: "ns/other"}:                       true,
		{Objects: "ns", Selector: "team"}:          false,
	} {
		sc := &scenarios.Scenario{Objects: settings, Steps: []scenarios.Step{{Delete: &deletion}, {Apply: settings}}}
		if _, folded := match.Folded(sc); folded != want {
			t.Errorf("after a delete of %+v, folding the apply is %t, want %t", deletion, folded, want)
		}
	}
}
