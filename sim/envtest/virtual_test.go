package envtest_test

import (
	"net"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/sim/envtest"
)

func TestADayPassesWhicheverWayTheManagerIsMade(t *testing.T) {
	for _, hosted := range []bool{true, false} {
		envtest.Test(t, func(t *testing.T) {
			g, env, newManager := NewWithT(t), &envtest.Environment{}, manager.New
			if hosted {
				newManager = ctrl.NewManager
			}
			c := start(t, env)
			mgr, err := newManager(env.Config, ctrl.Options{Controller: quietOptions().Controller})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(setUpKeeper(mgr)).To(Succeed())
			run(t, mgr)
			span := map[bool]time.Duration{true: 24 * time.Hour, false: time.Hour}[hosted] // A stock queue has a ticker.
			g.Expect(c.Create(t.Context(), configMap("a", "after", span.String()))).To(Succeed())
			g.Consistently(secretOf(c, "a"), span-time.Minute, 10*time.Minute).ShouldNot(Succeed())
			g.Eventually(secretOf(c, "a"), 2*time.Minute, time.Second).Should(Succeed())
		})
	}
}

func TestAFaultSparesTheTestThatSharesTheManagersClient(t *testing.T) {
	envtest.Test(t, func(t *testing.T) {
		g, env, ctx := NewWithT(t), &envtest.Environment{}, t.Context()
		start(t, env)
		mgr, err := ctrl.NewManager(env.Config, ctrl.Options{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(setUpKeeper(mgr)).To(Succeed())
		run(t, mgr)
		g.Expect(mgr.GetCache().WaitForCacheSync(ctx)).To(BeTrue())
		shared := mgr.GetClient()

		g.Expect(env.Step("fail: {call: {verb: create}, code: 500}")).To(Succeed())
		g.Expect(shared.Create(ctx, configMap("a", "onError", "wait"))).To(Succeed())
		g.Consistently(secretOf(shared, "a"), 59*time.Second, time.Second).ShouldNot(Succeed())
		g.Eventually(secretOf(shared, "a"), 3*time.Second).Should(Succeed())

		// The test's read started this informer, which is the manager's all the same.
		g.Expect(env.Step("lag: {controller: manager, resource: secrets, for: 1m}")).To(Succeed())
		g.Expect(shared.Create(ctx, &corev1.Secret{ObjectMeta: named("b")})).To(Succeed())
		g.Expect(secretOf(shared, "b")()).To(MatchError(apierrors.IsNotFound, "not found"))

		g.Expect(env.Step("outage: {for: 1m}")).To(Succeed())
		g.Expect(shared.Create(ctx, configMap("c"))).To(Succeed())

		g.Expect(env.Step("crsh: {controller: manager}")).To(MatchError(`"crsh: {controller: manager}": unknown step "crsh"; try "crash"`))
	})
}

func TestStandInsActOnlyWhenAskedFor(t *testing.T) {
	for _, asked := range []bool{false, true} {
		var options []envtest.Option
		if asked {
			options = []envtest.Option{envtest.StandIns("garbageCollector", "namespace"), envtest.RunningPods()}
		}
		envtest.Test(t, func(t *testing.T) {
			g, env, ctx := NewWithT(t), &envtest.Environment{}, t.Context()
			c := start(t, env)
			g.Expect(env.StartManager(ctrl.Options{}, setUpKeeper)).To(Succeed())
			labels := map[string]string{"app": "web"}
			web := &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
				},
			}}
			namespace, owner := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "brief"}}, configMap("a")
			for _, obj := range []client.Object{web, namespace, owner} {
				g.Expect(c.Create(ctx, obj)).To(Succeed())
			}
			g.Eventually(secretOf(c, "a")).Should(Succeed())
			g.Expect(c.Delete(ctx, owner)).To(Succeed())
			g.Expect(c.Delete(ctx, namespace)).To(Succeed())
			g.Expect(env.Step("settle")).To(Succeed())

			g.Expect(apierrors.IsNotFound(secretOf(c, "a")())).To(Equal(asked))
			g.Expect(apierrors.IsNotFound(c.Get(ctx, client.ObjectKeyFromObject(namespace), namespace))).To(Equal(asked))
			g.Expect(c.Get(ctx, keyOf("web"), web)).To(Succeed())
			g.Expect(web.Status.ReadyReplicas == 1).To(Equal(asked))
		}, options...)
	}
}

func TestMistakesAreErrors(t *testing.T) {
	env := &envtest.Environment{}
	start(t, env)
	NewWithT(t).Expect(env.Step("settle")).To(MatchError(envtest.ErrRealClock))

	envtest.Test(t, func(t *testing.T) {
		_, err := (&envtest.Environment{}).Start()
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(`try "garbageCollector"`)))
		_, err = (&envtest.Environment{UseExistingCluster: new(true), Config: env.Config}).Start()
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("cannot be on virtual time")))
	}, envtest.StandIns("garbageColector"))
}

func TestAnEnvironmentThatCannotListenSparesTheRest(t *testing.T) {
	taken := httptest.NewUnstartedServer(nil).Listener
	defer taken.Close()
	envtest.Test(t, func(t *testing.T) {
		g, unlucky, other := NewWithT(t), &envtest.Environment{}, &envtest.Environment{}
		_, unlucky.ControlPlane.GetAPIServer().Port, _ = net.SplitHostPort(taken.Addr().String())
		g.Expect(unlucky.Start()).Error().To(MatchError(syscall.EADDRINUSE))
		g.Expect(unlucky.Stop()).To(Succeed())

		start(t, other)
		g.Expect(ctrl.NewManager(other.Config, quietOptions())).NotTo(BeNil())
	})
}
