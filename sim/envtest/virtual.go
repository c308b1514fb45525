package envtest

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/reconsim/reconsim/internal/suite"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
	"github.com/reconsim/reconsim/internal/suite/frameworks"
	"github.com/reconsim/reconsim/internal/suite/shake"
)

// VirtualTime, as an argument of Ginkgo's RunSpecs, puts the suite and the managers that it makes with
// ctrl.NewManager on virtual time. With one Ginkgo seed, the suite then does the same thing every time.
// It does nothing for a suite that runs on real servers.
func VirtualTime(t testing.TB, options ...Option) types.AroundNodeDecorator {
	t.Helper()
	if controlplane.AnyOnRealClock() && len(options) == 0 {
		fmt.Fprintln(os.Stderr, "reconsim: this suite stays on the real clock, since an environment was started before RunSpecs")
		return ginkgo.AroundNode(func() {})
	}
	s, err := start(t.Name(), ginkgo.GinkgoLogr, options)
	if err != nil {
		t.Fatal(err)
	}
	if s == nil {
		return ginkgo.AroundNode(func() {})
	}
	frameworks.EndWith(t, s)
	return frameworks.Ginkgo(t.Name(), s)
}

// Test runs body on virtual time, as the subtest "virtual". body starts its own environment,
// unless [Main] has: then it runs as t itself, and Test only adds an explanation if it fails.
func Test(t *testing.T, body func(*testing.T), options ...Option) {
	t.Helper()
	if s := suite.Current(); s != nil {
		if len(options) > 0 {
			t.Fatal("this test is on virtual time already, so the options belong where that begins")
		}
		frameworks.AsSpec(t, s, t.Name(), body)
		return
	}
	s, err := start(t.Name(), frameworks.Stderr(), options)
	switch {
	case err != nil:
		t.Fatal(err)
	case s == nil:
		t.Run(frameworks.Subtest, body)
	default:
		frameworks.Test(t, s, body)
	}
}

// Main runs the body of a TestMain on virtual time, and so every test that the body runs. It returns the exit code.
func Main(body func() int, options ...Option) int {
	if !flag.Parsed() {
		flag.Parse()
	}
	s, err := start("TestMain", frameworks.Stderr(), options)
	if err == nil && s == nil {
		return body()
	}
	code := 0
	if err == nil {
		code, err = frameworks.Main(s, body)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return max(code, 1)
	}
	return code
}

// start returns nil for a suite that has to stay on the real clock.
func start(name string, logger logr.Logger, options []Option) (*suite.Suite, error) {
	binaries, err := useBinaries()
	if err != nil || binaries || useExistingCluster(nil) {
		return nil, err
	}
	cluster, err := clusterOf(options)
	if err != nil {
		return nil, err
	}
	faults, err := shake.FaultsAsked()
	if err != nil {
		return nil, err
	}
	return suite.Start(suite.Options{
		Name: name, Seed: frameworks.Seed(), Shake: faults, Cluster: cluster,
		Logger: logger, LogFolder: frameworks.OwnFolder(os.Getenv(suite.LogVariable)),
	})
}
