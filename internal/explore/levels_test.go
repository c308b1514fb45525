package explore_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/replay"
)

func TestASearchKeepsTheLevelOfACheckThatIsOnByDefault(t *testing.T) {
	refused := widgets(func(p *pass) error {
		return p.Create(p.ctx, &corev1.ConfigMap{ObjectMeta: p.child("Not_A_Name")})
	})
	sc := parse(t, oneWidget+"  - expect: {object: widget/w}\nchecks: [{name: no-refused-writes, level: warning}]")
	sc.Version = 2
	result := searchScenario(t, explore.InProcess(refused), faultsOnly(sc), explore.Options{Runs: 1})
	if len(result.Failures) > 0 || len(result.Warnings) == 0 {
		t.Error(printed(result))
	}
}

func TestASavedFileKeepsTheLevelsOfTheChecksThatJudgeIt(t *testing.T) {
	sc := parse(t, oneWidget+onlyErrors+`checks:
  - {name: no-refused-writes, level: warning}
  - {name: no-extra-churn, level: violation}
  - {name: no-lost-update, level: warning}`)
	sc.Version = 2
	result := searchScenario(t, explore.InProcess(widgets(careless)), sc, explore.Options{FailFast: true})
	if result.Outcome != replay.Violated || result.Failures[0].Finding.Name != checks.SameOutcome {
		t.Fatal(printed(result))
	}
	saved := load(t, result.Failures[0].File)
	if !checks.Warns(saved, checks.NoRefusedWrites) || checks.Warns(saved, checks.NoExtraChurn) ||
		checks.On(saved, checks.NoLostUpdate) {
		t.Errorf("the file has %+v", saved.Checks)
	}
}
