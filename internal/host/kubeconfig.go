package host

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"runtime"
	"slices"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientmetrics "k8s.io/client-go/tools/metrics"
	"k8s.io/client-go/transport"

	"github.com/reconsim/reconsim/internal/host/container"
)

const (
	// apiHost is under a reserved domain, so it names no real server.
	apiHost = "reconsim.invalid"
	// pluginName is that of the auth provider through which a kubeconfig supplies a transport.
	pluginName    = "reconsim"
	accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount/"
)

// addCredentials gives a container what every pod finds mounted.
func addCredentials(c *container.Container) {
	files := map[string]string{
		accountFolder: "", accountFolder + "token": container.Token, accountFolder + "namespace": c.Namespace,
		accountFolder + "ca.crt": container.Certificate()["ca.crt"],
	}
	maps.Copy(files, c.Files)
	c.Files = files
}

// Kubeconfig is what the patched client-go loads, whichever file it is asked for.
func (p *pod) Kubeconfig() *clientcmdapi.Config {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = pluginName
	config.Clusters[pluginName] = &clientcmdapi.Cluster{Server: "https://" + apiHost}
	config.AuthInfos[pluginName] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: pluginName}}
	config.Contexts[pluginName] = &clientcmdapi.Context{Cluster: pluginName, AuthInfo: pluginName, Namespace: p.given.Namespace}
	return config
}

// isOwnCluster is false for a config that the program has put together for some other cluster. Its dials go to the simulated network.
func isOwnCluster(config *rest.Config) bool {
	if config.AuthProvider != nil && config.AuthProvider.Name == pluginName {
		return true
	}
	address, err := url.Parse(config.Host)
	names := []string{apiHost, "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
	return err == nil && (slices.Contains(names, address.Hostname()) || slices.Contains(names, address.Scheme))
}

// Connect is called by the patched client-go before it makes a transport, and returns the config to make it from.
func (p *pod) Connect(given *rest.Config) *rest.Config {
	if given.Transport != nil || !isOwnCluster(given) {
		return given
	}
	config, own := *given, p.env.Config()
	config.Host, config.Transport, config.Proxy = own.Host, own.Transport, own.Proxy
	config.WrapTransport = transport.Wrappers(own.WrapTransport, given.WrapTransport)
	config.TLSClientConfig, config.AuthProvider, config.ExecProvider, config.Dial = rest.TLSClientConfig{}, nil, nil, nil
	if config.BearerTokenFile = ""; config.BearerToken == container.Token {
		config.BearerToken = ""
	}
	return &config
}

// plugin puts the simulator in place of the transport that client-go has made from the pod's kubeconfig.
type plugin struct{ own *rest.Config }

func newPlugin(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
	p := currentPod()
	if p == nil {
		return nil, errors.New("this kubeconfig is only for the goroutines of a sim.Main")
	}
	if calledUnder("k8s.io/client-go/rest.TransportFor") {
		p.vouchedFor.Add(1)
	}
	return plugin{p.env.Config()}, nil
}

func (plugin) Login() error { return nil }

func (p plugin) WrapTransport(base http.RoundTripper) http.RoundTripper {
	if upgrading := p.own.WrapTransport(base); reflect.TypeOf(upgrading) != reflect.TypeOf(base) {
		return upgrading
	}
	return p.own.Transport
}

// transportGuard keeps a main on stock Go from any cluster but the simulator. client-go counts each transport
// just before it makes it, and that is the only place at which it can be stopped.
type transportGuard struct {
	clientmetrics.TransportCreateCallsMetric
}

func (g transportGuard) Increment(result string) {
	g.TransportCreateCallsMetric.Increment(result)
	if p := currentPod(); p != nil && p.vouchedFor.Add(-1) < 0 {
		p.process.NotModelled("a client for a cluster or a kubeconfig file of the program's own choosing, on stock Go; " +
			"run it with simrun test")
		runtime.Goexit()
	}
}
