package host

import (
	"context"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

// mainManager is a manager that a program's own main has made.
type mainManager struct {
	*hostedManager
	pod *pod
	// server is the program's own, since programs assert its type. It is never started.
	server webhook.Server
	checks []healthz.Checker
}

// NewManager is called in place of manager.New. It returns nothing to have that go on.
func (p *pod) NewManager(given *rest.Config, options manager.Options) (manager.Manager, error) {
	if _, isHosted := options.WebhookServer.(*webhookServer); isHosted || given == nil || !isOwnCluster(given) {
		return nil, nil //nolint:nilnil // As above.
	}
	config := p.env.Config()
	config.Timeout, config.WarningHandler = given.Timeout, given.WarningHandler
	if given.UserAgent != "" && given.UserAgent != rest.DefaultKubernetesUserAgent() && given.UserAgent != config.UserAgent ||
		given.WrapTransport != nil && given.Transport == nil || given.Impersonate.UserName != "" {
		config, p.env.ownClients = p.Connect(rest.CopyConfig(given)), true
		config.QPS, config.RateLimiter = -1, nil
	}
	options.LeaderElectionConfig = nil
	server := options.WebhookServer
	if server == nil {
		server = webhook.NewServer(webhook.Options{})
	}
	hosted, err := p.registration.newManager(p.ctx, p.env, config, options)
	if err != nil {
		return nil, err
	}
	p.process.Ready(false)
	return &mainManager{hostedManager: hosted, pod: p, server: p.serve(server)}, nil
}

// serve has the simulated API server find a server's webhooks, and returns the server to give to the program.
func (p *pod) serve(server webhook.Server) webhook.Server {
	stock, isStock := server.(*webhook.DefaultServer)
	if !isStock {
		return &webhookServer{Server: server, process: p.process}
	}
	// Nothing tells of a registration, and the paths are not exported.
	fields := reflect.ValueOf(stock).Elem()
	lock, paths := (*sync.Mutex)(fields.FieldByName("mu").Addr().UnsafePointer()), fields.FieldByName("webhooks")
	p.process.FindHandlers(func(found map[string]http.Handler) {
		lock.Lock()
		defer lock.Unlock()
		for _, path := range paths.MapKeys() {
			found[path.String()] = stock.WebhookMux()
		}
	})
	return server
}

func (m *mainManager) GetWebhookServer() webhook.Server { return m.server }

func (m *mainManager) AddReadyzCheck(name string, check healthz.Checker) error {
	m.checks = append(m.checks, check)
	return m.hostedManager.AddReadyzCheck(name, check)
}

func (m *mainManager) Add(runnable manager.Runnable) error {
	switch runnable := runnable.(type) {
	case webhook.Server:
		m.pod.serve(runnable)
		return nil
	case *certwatcher.CertWatcher:
		// Until it has been stopped it waits for the kernel, which on stock Go stops the clock.
		stopped, stop := context.WithCancel(m.pod.ctx)
		stop()
		return runnable.Start(stopped)
	}
	return m.hostedManager.Add(runnable)
}

func (m *mainManager) Start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.pod.ctx, cancel)() // On stock Go no signal can be sent.
	go m.probeReadiness(ctx)
	err := m.hostedManager.Start(ctx)
	if err != nil {
		m.pod.said.note(err.Error(), true)
		if !exact.Active() {
			m.pod.Exit(1) // As main is about to, which would end this whole process.
		}
	}
	return err
}

// probeReadiness asks the manager's checks, as a kubelet would, until they all pass.
func (m *mainManager) probeReadiness(ctx context.Context) {
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/readyz", nil)
	fails := func(check healthz.Checker) bool {
		err := check(request)
		return err != nil && !strings.Contains(err.Error(), "webhook server has not been started yet")
	}
	pauses := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.5, Steps: 20}
	_ = wait.ExponentialBackoffWithContext(ctx, pauses, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(m.checks, fails), nil
	})
	m.pod.process.Ready(true) // If they never pass, its webhooks are tried all the same.
}

// StartController is called by the patched controller-runtime, for a controller that no manager may have seen.
func (p *pod) StartController(controller any) error {
	fields, _ := controllerFields(controller)
	if fields.isAdopted() {
		return nil
	}
	p.process.SetUp()
	return (&hostedManager{registration: p.registration, env: p.env}).adopt(fields)
}
