package suite

import (
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/host"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
)

// servingManager answers on the ports that a suite has given its manager. A hosted manager listens on none.
type servingManager struct {
	manager.Manager
	options manager.Options
	// extra holds the metrics server's other handlers.
	extra       map[string]http.Handler
	live, ready map[string]healthz.Checker
}

func newServingManager(p *engine.Process, config *rest.Config, options manager.Options) (*servingManager, error) {
	hosted, err := host.NewSuiteManager(p, config, options)
	if err != nil {
		return nil, err
	}
	m := &servingManager{hosted, options, map[string]http.Handler{}, map[string]healthz.Checker{}, map[string]healthz.Checker{}}
	maps.Copy(m.extra, options.Metrics.ExtraHandlers)
	return m, nil
}

func (m *servingManager) AddMetricsServerExtraHandler(path string, handler http.Handler) error {
	return keep(m.extra, path, handler, m.Manager.AddMetricsServerExtraHandler)
}

func (m *servingManager) AddHealthzCheck(name string, check healthz.Checker) error {
	return keep(m.live, name, check, m.Manager.AddHealthzCheck)
}

func (m *servingManager) AddReadyzCheck(name string, check healthz.Checker) error {
	return keep(m.ready, name, check, m.Manager.AddReadyzCheck)
}

// keep stores a value, if add accepts it.
func keep[T any](kept map[string]T, name string, value T, add func(string, T) error) error {
	err := add(name, value)
	if err == nil {
		kept[name] = value
	}
	return err
}

// serve listens on loopback. A port that is taken, as by another run of the suite, is left alone.
func (m *servingManager) serve(s *Suite) (stop func()) {
	var listeners []net.Listener
	listen := func(address string, config *tls.Config, handler http.Handler) {
		_, port, err := net.SplitHostPort(address)
		if err != nil || port == "0" { // It is off, or nobody can learn which port it has.
			return
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(controlplane.Loopback, port))
		if err != nil {
			return
		}
		if config != nil {
			listener = tls.NewListener(listener, config)
		}
		listeners = append(listeners, listener)
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
		s.StartServer(server, func() { go server.Serve(listener) }) //nolint:errcheck // It ends when the listener closes.
	}

	listen(m.options.HealthProbeBindAddress, nil, m.probes())
	if options := m.options.Metrics; !options.SecureServing && options.FilterProvider == nil {
		listen(options.BindAddress, nil, m.metrics())
	}
	// Suites dial the webhook port to learn that it is up. Reviews go to the handlers directly.
	if server, ok := m.options.WebhookServer.(*webhook.DefaultServer); ok {
		options := server.Options
		if certificate, err := tls.LoadX509KeyPair(
			filepath.Join(options.CertDir, cmp.Or(options.CertName, "tls.crt")),
			filepath.Join(options.CertDir, cmp.Or(options.KeyName, "tls.key")),
		); err == nil {
			listen(":"+strconv.Itoa(options.Port), &tls.Config{Certificates: []tls.Certificate{certificate}}, http.HandlerFunc(noReviews))
		}
	}
	return func() {
		for _, listener := range listeners {
			_ = listener.Close() // It is closed only here.
		}
	}
}

func noReviews(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "reconsim: on virtual time only the API server can call a webhook", http.StatusNotImplemented)
}

func (m *servingManager) probes() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, checks map[string]healthz.Checker) {
		if len(checks) > 0 {
			handler := http.StripPrefix(path, &healthz.Handler{Checks: checks})
			mux.Handle(path, handler)
			mux.Handle(path+"/", handler)
		}
	}
	handle(cmp.Or(m.options.LivenessEndpointName, "/healthz"), m.live)
	handle(cmp.Or(m.options.ReadinessEndpointName, "/readyz"), m.ready)
	return mux
}

func (m *servingManager) metrics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	for path, handler := range m.extra {
		if path != "/metrics" {
			mux.Handle(path, handler)
		}
	}
	return mux
}
