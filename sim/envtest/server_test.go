package envtest_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/reconsim/reconsim/sim/envtest"
)

func TestAServerOfTheSuiteLetsTimePass(t *testing.T) {
	envtest.Test(t, func(t *testing.T) {
		g, c := NewWithT(t), start(t, &envtest.Environment{})
		for i, config := range []*tls.Config{nil, {}} {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, time.Now().Format(time.DateOnly), c.Create(r.Context(), configMap(fmt.Sprint("a", i))))
			}))
			server.TLS = config
			defer envtest.StartServer(server).Close()
			g.Expect(server.Client().Get(server.URL)).To(HaveHTTPBody(HaveSuffix("<nil>")))
			time.Sleep(48 * time.Hour)
			g.Expect(server.Client().Get(server.URL)).To(HaveHTTPBody(
				And(HavePrefix(time.Now().Format(time.DateOnly)), HaveSuffix("already exists"))))
		}
	})
}

func TestAManagerAnswersOnItsPorts(t *testing.T) {
	freeAddress := func() string {
		listener := httptest.NewUnstartedServer(nil).Listener
		defer listener.Close()
		return listener.Addr().String()
	}
	onBothClocks(t, func(t *testing.T, g Gomega) {
		env, options := &envtest.Environment{}, quietOptions()
		start(t, env)
		options.HealthProbeBindAddress, options.Metrics.BindAddress = freeAddress(), freeAddress()
		mgr, err := ctrl.NewManager(env.Config, options)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(setUpKeeper(mgr)).To(Succeed())
		g.Expect(mgr.AddHealthzCheck("ping", healthz.Ping)).To(Succeed())
		g.Expect(mgr.AddReadyzCheck("never", func(*http.Request) error { return errors.New("no") })).To(Succeed())
		g.Expect(mgr.AddMetricsServerExtraHandler("/more", http.RedirectHandler("/metrics", http.StatusFound))).To(Succeed())
		stop := run(t, mgr)

		get := func(address, path string) AsyncAssertion {
			return g.Eventually(http.Get, time.Minute).WithArguments("http://" + address + path)
		}
		get(options.HealthProbeBindAddress, "/healthz").Should(HaveHTTPStatus(http.StatusOK))
		get(options.HealthProbeBindAddress, "/readyz").Should(HaveHTTPBody(ContainSubstring("never failed")))
		get(options.Metrics.BindAddress, "/more").Should(HaveHTTPBody(ContainSubstring(`controller="configmap"`)))
		stop()
		g.Expect(http.Get("http://" + options.Metrics.BindAddress)).Error().To(HaveOccurred())
	})
}
