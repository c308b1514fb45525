package explore_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/explore"
)

func TestASearchListsThePermissionsThatNoRunUsed(t *testing.T) {
	// It lists Secrets only after a failure, which the plain run never has.
	program := widgets(func(p *pass) error {
		if err := p.makeConfig(); err != nil {
			_ = p.List(p.ctx, &corev1.SecretList{})
			return err
		}
		return p.report("phase", "Ready")
	})
	sc := parse(t, `
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widgets}
    rules:
      - {apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch]}
      - {apiGroups: [example.com], resources: [widgets/status], verbs: [get, update, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
      - {apiGroups: [""], resources: [secrets], verbs: [list, delete]}
      - {apiGroups: [""], resources: [configmaps], verbs: ["*"]}`+oneWidget)
	sc.Controllers[0].Roles = []string{"widgets"}
	result := searchScenario(t, explore.InProcess(program), faultsOnly(sc), explore.Options{Runs: 40})
	const want = `  permissions that no run used (what was switched off, such as leader election, may need them):
    ClusterRole widgets
      secrets: delete
      widgets.example.com/status: get, patch
`
	if text := printed(result); !strings.Contains(text, want) {
		t.Errorf("got:\n%s", text)
	}
}
