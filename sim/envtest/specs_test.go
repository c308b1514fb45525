package envtest_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim/envtest"
)

// childVariable makes this binary a user's suite, of which much fails on purpose. suite_test.go runs it.
const childVariable = "RECONSIM_TEST_CHILD"

func TestChildSuite(t *testing.T) {
	if os.Getenv(childVariable) != "ginkgo" {
		t.Skip("other tests run this in a child process")
	}
	describeSuite(t.Context())
	RegisterFailHandler(Fail)
	RunSpecs(t, "Child", envtest.VirtualTime(t))
}

func describeSuite(ctx context.Context) {
	env := &envtest.Environment{CRDDirectoryPaths: []string{"testdata"}}
	var direct, cached client.Client
	create := func(name string, data ...string) {
		GinkgoHelper()
		Expect(direct.Create(ctx, configMap(name, data...))).To(Succeed())
	}
	BeforeSuite(func() {
		ctrl.SetLogger(GinkgoLogr)
		env.WebhookInstallOptions.Paths = []string{"testdata"}
		config, err := env.Start()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		direct, err = client.New(config, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		mgr, err := ctrl.NewManager(config, quietOptions())
		Expect(err).NotTo(HaveOccurred())
		Expect(setUpKeeper(mgr)).To(Succeed())
		go func() {
			defer GinkgoRecover()
			Expect(mgr.Start(ctx)).To(Succeed())
		}()
		<-mgr.Elected()
		cached = mgr.GetClient()
		Expect(cached.List(ctx, &corev1.ConfigMapList{})).To(Succeed())
		time.Sleep(time.Second)
	})

	Describe("passes", func() {
		It("waits an hour", func(ctx SpecContext) {
			began := time.Now()
			DeferCleanup(func() { Expect(time.Since(began)).To(BeNumerically(">", 59*time.Minute)) })
			create("hour", "after", "1h")
			Eventually(ctx, secretOf(direct, "hour")).WithPolling(time.Minute).Should(Succeed())
		}, SpecTimeout(2*time.Hour))
		It("generates a name", func() {
			generated := configMap("")
			generated.GenerateName = fmt.Sprint("at-", time.Now().Unix(), "-")
			Expect(direct.Create(ctx, generated)).To(Succeed())
			Eventually(secretOf(direct, generated.Name)).Should(Succeed())
		})
		It("keeps an invariant", func() {
			Expect(env.Invariant("{name: once, calls: {verb: create, resource: secrets, name: kept}, atLeast: 1}")).To(Succeed())
			create("kept")
		})
	})

	Describe("fails", Ordered, ContinueOnFailure, func() {
		It("on the controller's error", func() {
			create("tls", "type", string(corev1.SecretTypeTLS))
			DeferCleanup(direct.Delete, ctx, configMap("tls"))
			Eventually(secretOf(direct, "tls")).Should(Succeed())
		})
		It("on its timeout", func(ctx SpecContext) {
			create("slow", "after", "2h")
			Eventually(ctx, secretOf(direct, "slow")).WithPolling(time.Minute).Should(Succeed())
		}, SpecTimeout(time.Hour))
		It("on a panic", func() { panic("on purpose") })
		It("on an idle fault", func() { Expect(env.Step("fail: {call: {verb: patch}, code: 500}")).To(Succeed()) })
		It("on an idle invariant", func() {
			Expect(env.Check(invariants.Always("unused", func(*invariants.Run, *replay.Event) invariants.Answer {
				return invariants.Answer{}
			}))).To(Succeed())
		})
		It("on an invariant", func() {
			Expect(env.Invariant("{name: no-secrets, calls: {verb: create, resource: secrets}, atMost: 0}")).To(Succeed())
			create("forbidden")
			Eventually(secretOf(direct, "forbidden")).Should(Succeed())
		})
		It("but not after those have ended", func() {
			create("allowed")
			Eventually(secretOf(direct, "allowed")).Should(Succeed())
		})
	})

	It("is interrupted", func(ctx SpecContext) {
		DeferCleanup(func() { fmt.Println("cleaned up:", secretOf(direct, "never")()) })
		fmt.Println("ready for a signal")
		Eventually(ctx, secretOf(direct, "never")).Should(Succeed())
	})

	Describe("shaken", func() {
		thrice := func(name string, spec func(name string)) {
			It(name, func() {
				for i := range 3 {
					spec(fmt.Sprint(strings.ReplaceAll(name, " ", "-"), "-", i))
				}
			})
		}
		thrice("assumes a fresh cache", func(name string) {
			create(name)
			Expect(cached.Get(ctx, keyOf(name), &corev1.ConfigMap{})).To(Succeed())
		})
		for name, onError := range map[string]string{"is sound": "retry", "is impatient": "wait", "meets a bug": "forget"} {
			thrice(name, func(name string) {
				create(name, "onError", onError)
				Eventually(secretOf(cached, name)).Should(Succeed())
			})
		}
	})
}

// shared is the environment that the child's TestMain starts.
var shared = &envtest.Environment{}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "main" {
		if os.Getenv(childVariable) == "" {
			ctrl.SetLogger(logr.Discard())
		}
		os.Exit(m.Run())
	}
	os.Exit(envtest.Main(func() int {
		if _, err := shared.Start(); err != nil {
			panic(err)
		}
		defer func() { _ = shared.Stop() }()
		if err := shared.StartManager(ctrl.Options{Logger: GinkgoLogr}, setUpKeeper); err != nil {
			panic(err)
		}
		return m.Run()
	}))
}

func TestChildOfMain(t *testing.T) {
	if os.Getenv(childVariable) != "main" {
		t.Skip("another test runs this in a child process")
	}
	g, c := NewWithT(t), clientFor(t, shared.Config)
	g.Expect(c.Create(t.Context(), configMap("a", "after", "1h"))).To(Succeed())
	g.Eventually(secretOf(c, "a"), 2*time.Hour, time.Minute).Should(Succeed())
	t.Run("fails", func(t *testing.T) {
		envtest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(c.Create(t.Context(), configMap("tls", "type", string(corev1.SecretTypeTLS)))).To(Succeed())
			g.Eventually(secretOf(c, "tls")).Should(Succeed())
		})
	})
}
