package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/testing/realcluster"
)

const jobFile = "explore-job.yaml"

func TestJobHasOnePodForEachShard(t *testing.T) {
	data, err := os.ReadFile(jobFile)
	if err != nil {
		t.Fatal(err)
	}
	_, document, _ := strings.Cut(string(data), "\n---\n")
	var job batchv1.Job
	if err := yaml.UnmarshalStrict([]byte(document), &job); err != nil {
		t.Fatal(err)
	}
	args, want := job.Spec.Template.Spec.Containers[0].Args, fmt.Sprintf("job/%d", *job.Spec.Completions)
	if got := args[slices.Index(args, "--shard")+1]; got != want || *job.Spec.CompletionMode != batchv1.IndexedCompletion {
		t.Errorf("--shard is %s in a job of mode %s, want %s in an Indexed one", got, *job.Spec.CompletionMode, want)
	}
}

func TestRealServerAcceptsJob(t *testing.T) {
	cluster := realcluster.Start(t, nil)
	kubectl := func(args ...string) {
		t.Helper()
		args = append([]string{"--kubeconfig", cluster.Kubeconfig, "--cache-dir", t.TempDir(), "--warnings-as-errors"}, args...)
		if output, err := exec.Command(realcluster.Program("kubectl"), args...).CombinedOutput(); err != nil {
			t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
		}
	}
	kubectl("create", "namespace", "search")
	kubectl("label", "namespace", "search", "pod-security.kubernetes.io/warn=restricted")
	kubectl("create", "--namespace", "search", "--validate=strict", "--filename", jobFile)
}
