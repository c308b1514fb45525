package suite

import "sigs.k8s.io/controller-runtime/pkg/envtest"

// configuredPort stands in webhook configurations for one that chance picks, which must not reach the log.
const configuredPort = 9443

// HidePort lets webhooks be installed with a fixed port. reveal then gives the options a free one to listen on.
func (s *Suite) HidePort(options *envtest.WebhookInstallOptions) (reveal func(), err error) {
	if options.LocalServingPort != 0 {
		return func() {}, nil
	}
	// With no webhooks this only picks a port, in a way that parallel suites respect.
	free := envtest.WebhookInstallOptions{LocalServingHost: options.LocalServingHost}
	s.outside(func() { err = free.ModifyWebhookDefinitions() })
	options.LocalServingHost, options.LocalServingPort = free.LocalServingHost, configuredPort
	return func() { options.LocalServingPort = free.LocalServingPort }, err
}
