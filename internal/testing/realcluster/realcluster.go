// Package realcluster starts a real control plane on the loopback interface, for tests and benchmarks
// that compare the simulator with it. KUBEBUILDER_ASSETS names the folder that holds the programs.
package realcluster

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	assetsVariable = "KUBEBUILDER_ASSETS"
	// patience allows for a machine that is busy compiling.
	patience = 3 * time.Minute
)

// Available reports whether the real programs have been provided.
func Available() bool { return os.Getenv(assetsVariable) != "" }

// Cluster is a running kube-apiserver with its etcd.
type Cluster struct {
	// Config is an administrator's, with no client-side rate limit. Kubeconfig is a file that says the same.
	Config     *rest.Config
	Kubeconfig string
}

// Start runs an API server, with any extra flags, until the test ends. It skips the test unless [Available].
// Unlike envtest's, the server has every default admission plugin, so a pod needs its ServiceAccount:
// create one named default, or run the controller manager.
func Start(tb testing.TB, flags map[string]string) *Cluster {
	tb.Helper()
	if !Available() {
		tb.Skipf("set %s to a folder that holds kube-apiserver and etcd", assetsVariable)
	}
	env := &envtest.Environment{UseExistingCluster: new(false)}
	args := env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/12").
		Disable("disable-admission-plugins")
	for name, value := range flags {
		args.Set(name, value)
	}
	env.ControlPlaneStartTimeout, env.ControlPlaneStopTimeout = patience, patience
	config, err := env.Start()
	if err != nil {
		tb.Fatalf("starting the API server: %v", errors.Join(err, env.Stop()))
	}
	tb.Cleanup(func() {
		if err := env.Stop(); err != nil {
			tb.Errorf("stopping the API server: %v", err)
		}
	})
	config.QPS = -1
	cluster := &Cluster{Config: config, Kubeconfig: filepath.Join(tb.TempDir(), "kubeconfig")}
	if err := os.WriteFile(cluster.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		tb.Fatal(err)
	}
	return cluster
}

// Run runs kube-controller-manager or kube-scheduler against the cluster until the test ends.
func (c *Cluster) Run(tb testing.TB, program string, args ...string) {
	tb.Helper()
	args = append([]string{"--kubeconfig", c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}, args...)
	cmd := exec.Command(Program(program), args...)
	var output bytes.Buffer
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = cmd.Process.Kill() // Whether it had ended already shows below.
		_ = cmd.Wait()
		if cmd.ProcessState.Exited() {
			tb.Errorf("%s ended early:\n%s", program, &output)
		}
	})
}

// Program returns the path of one of the real programs, such as kubectl.
func Program(name string) string { return filepath.Join(os.Getenv(assetsVariable), name) }
