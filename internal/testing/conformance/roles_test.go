package conformance

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

const defaultRoles = "../../kube/rbac/defaults.jsonl"

func TestDefaultRolesAreTheRealServers(t *testing.T) {
	send := overHTTP(realcluster.Start(t, nil).Config, false)
	var listed bytes.Buffer
	for _, name := range []string{"clusterroles", "clusterrolebindings", "roles", "rolebindings"} {
		kind := kindNamed(name)
		got, _ := send(t.Context(), request{verb: "list", kind: kind})
		var list struct{ Items []object }
		must(0, json.Unmarshal(got.body, &list))
		for _, item := range list.Items {
			item["apiVersion"], item["kind"] = kind.GVK.ToAPIVersionAndKind()
			for _, chosen := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
				delete(item["metadata"].(object), chosen)
			}
			must(0, json.NewEncoder(&listed).Encode(item))
		}
	}
	if *update {
		must(0, os.WriteFile(defaultRoles, listed.Bytes(), 0o644))
	}
	if !bytes.Equal(listed.Bytes(), must(os.ReadFile(defaultRoles))) {
		t.Errorf("the server's default roles are not those in %s: run this test with -update", defaultRoles)
	}
}
