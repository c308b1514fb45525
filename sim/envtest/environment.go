package envtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/reconsim/reconsim/internal/suite"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
	"github.com/reconsim/reconsim/internal/text/words"
)

// Environment is a simulated cluster for a suite. It has the fields of controller-runtime's.
// Those that name binaries, downloads or the servers' output are accepted, and not used.
type Environment envtest.Environment

func (e *Environment) original() *envtest.Environment { return (*envtest.Environment)(e) }

// Start starts the API server, installs the CRDs and webhooks, and returns an administrator's config.
// A server flag that would change an answer, and is not modelled, is reported on standard error.
func (e *Environment) Start() (*rest.Config, error) {
	binaries, err := useBinaries()
	if err != nil {
		return nil, err
	}
	s, existing := suite.Current(), useExistingCluster(e.UseExistingCluster)
	if existing && s != nil && s.Serving(e.Config) == nil {
		return nil, errors.New("an existing cluster cannot be on virtual time: remove VirtualTime, or set USE_EXISTING_CLUSTER=true")
	}
	if binaries || existing {
		e.DownloadBinaryAssetsIndexURL = cmp.Or(e.DownloadBinaryAssetsIndexURL, DefaultBinaryAssetsIndexURL)
		return e.original().Start()
	}

	if err := e.startPlane(s); err != nil {
		return nil, fmt.Errorf("unable to start the simulated control plane: %w", err)
	}
	admin, err := e.AddUser(User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: 1000, Burst: 2000})
	if err != nil {
		return nil, err
	}
	e.Config = admin.Config()
	if e.KubeConfig, err = admin.KubeConfig(); err != nil {
		return nil, err
	}
	if s != nil {
		reveal, err := s.HidePort(&e.WebhookInstallOptions)
		if err != nil {
			return nil, err
		}
		defer reveal()
	}
	return e.Config, e.install()
}

func (e *Environment) startPlane(s *suite.Suite) (err error) {
	settings := controlplane.ReadSettings(e.original())
	for _, setting := range settings.NotModelled {
		noteNotModelled(setting + "; the server answers as if it had not been set")
	}
	var cluster controlplane.Cluster
	if s != nil {
		cluster, err = s.Open(settings)
	} else {
		cluster, err = controlplane.OnRealClock(settings, noteNotModelled)
	}
	if err != nil {
		return err
	}
	return controlplane.Start(e.original(), settings, cluster)
}

// install takes the steps of envtest's Start, but in an order that chance has no part in.
func (e *Environment) install() error {
	e.Scheme = cmp.Or(e.Scheme, scheme.Scheme)
	if err := e.WebhookInstallOptions.PrepWithoutInstalling(); err != nil {
		return err
	}
	options := &e.CRDInstallOptions
	options.Scheme = cmp.Or(options.Scheme, e.Scheme)
	options.ErrorIfPathMissing, options.WebhookOptions = e.ErrorIfCRDPathMissing, e.WebhookInstallOptions
	for _, path := range e.CRDDirectoryPaths {
		if !slices.Contains(options.Paths, path) {
			options.Paths = append(slices.Clip(options.Paths), path)
		}
	}
	var given []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range slices.Concat(options.CRDs, e.CRDs) {
		given = slices.DeleteFunc(given, func(earlier *apiextensionsv1.CustomResourceDefinition) bool { return earlier.Name == crd.Name })
		given = append(given, crd.DeepCopy())
		given[len(given)-1].ResourceVersion = "" // It may be from an earlier Start.
	}
	options.CRDs = given

	var err error
	if e.CRDs, err = InstallCRDs(e.Config, *options); err != nil {
		return fmt.Errorf("unable to install CRDs onto control plane: %w", err)
	}
	if err := e.WebhookInstallOptions.Install(e.Config); err != nil {
		return fmt.Errorf("unable to install webhooks onto control plane: %w", err)
	}
	return nil
}

// Stop stops the API server, and the managers that [Environment.StartManager] started.
func (e *Environment) Stop() error {
	stopped := e.stopManagers()
	plane := controlplane.Of(e.original())
	if plane == nil {
		return errors.Join(stopped, e.original().Stop())
	}
	if e.CRDInstallOptions.CleanUpAfterUse {
		stopped = errors.Join(stopped, UninstallCRDs(e.Config, e.CRDInstallOptions))
	}
	return errors.Join(stopped, e.WebhookInstallOptions.Cleanup(), plane.Stop())
}

// AddUser returns a user who may do what the cluster's roles and bindings allow. Its config has the settings of base.
func (e *Environment) AddUser(user User, base *rest.Config) (*AuthenticatedUser, error) {
	return e.original().AddUser(user, base)
}

func noteNotModelled(what string) {
	fmt.Fprintln(os.Stderr, "reconsim: not modelled:", words.Printable(what))
}
