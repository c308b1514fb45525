package envtest

import (
	"cmp"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// These types are controller-runtime's own.
type (
	APIServer             = envtest.APIServer
	Arg                   = envtest.Arg
	Arguments             = envtest.Arguments
	AuthenticatedUser     = envtest.AuthenticatedUser
	Authn                 = envtest.Authn
	ControlPlane          = envtest.ControlPlane
	CRDInstallOptions     = envtest.CRDInstallOptions
	Etcd                  = envtest.Etcd
	ListenAddr            = envtest.ListenAddr
	SecureServing         = envtest.SecureServing
	User                  = envtest.User
	WebhookInstallOptions = envtest.WebhookInstallOptions
)

// These constants are controller-runtime's own.
const (
	StartTimeout = envtest.StartTimeout
	StopTimeout  = envtest.StopTimeout
)

// These variables start as controller-runtime's own.
var (
	DefaultBinaryAssetsIndexURL = envtest.DefaultBinaryAssetsIndexURL
	DefaultKubeAPIServerFlags   = envtest.DefaultKubeAPIServerFlags //nolint:staticcheck // Suites still name it.
	EmptyArguments              = envtest.EmptyArguments
)

// InstallCRDs is controller-runtime's, but installs the files' definitions in the order of their names.
func InstallCRDs(config *rest.Config, options CRDInstallOptions) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	options.CRDs = slices.Clone(options.CRDs)
	if err := ReadCRDFiles(&options); err != nil {
		return nil, fmt.Errorf("unable to read CRD files: %w", err)
	}
	options.Paths = nil
	return envtest.InstallCRDs(config, options)
}

// ReadCRDFiles is controller-runtime's, but adds the definitions in the order of their names, and not in map order.
func ReadCRDFiles(options *CRDInstallOptions) error {
	given := len(options.CRDs)
	err := envtest.ReadCRDFiles(options)
	slices.SortFunc(options.CRDs[given:], func(a, b *apiextensionsv1.CustomResourceDefinition) int {
		return cmp.Compare(a.Name, b.Name)
	})
	return err
}

// CreateCRDs is controller-runtime's.
func CreateCRDs(config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) error {
	return envtest.CreateCRDs(config, crds)
}

// WaitForCRDs is controller-runtime's.
func WaitForCRDs(config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition, options CRDInstallOptions) error {
	return envtest.WaitForCRDs(config, crds, options)
}

// UninstallCRDs is controller-runtime's, but takes the files' definitions in the order of their names.
func UninstallCRDs(config *rest.Config, options CRDInstallOptions) error {
	options.CRDs = slices.Clone(options.CRDs)
	if err := ReadCRDFiles(&options); err != nil {
		return err
	}
	options.Paths = nil
	return envtest.UninstallCRDs(config, options)
}

// WaitForWebhooks is controller-runtime's.
func WaitForWebhooks(
	config *rest.Config, mutating []*registrationv1.MutatingWebhookConfiguration,
	validating []*registrationv1.ValidatingWebhookConfiguration, options WebhookInstallOptions,
) error {
	return envtest.WaitForWebhooks(config, mutating, validating, options)
}

// SetupEnvtestDefaultBinaryAssetsDirectory is controller-runtime's.
func SetupEnvtestDefaultBinaryAssetsDirectory() (string, error) {
	return envtest.SetupEnvtestDefaultBinaryAssetsDirectory()
}
