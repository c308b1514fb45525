package envtest_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reconsim/reconsim/sim/envtest"
)

// onBothClocks runs a test with the import alone, and on virtual time.
// With RECONSIM_ENVTEST=real, these tests show that real servers agree.
func onBothClocks(t *testing.T, body func(*testing.T, Gomega)) {
	run := func(t *testing.T) { body(t, NewWithT(t)) }
	t.Run("real clock", run)
	envtest.Test(t, run)
}

func start(t *testing.T, env *envtest.Environment) client.Client {
	t.Helper()
	config, err := env.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := env.Stop(); err != nil {
			t.Error(err)
		}
	})
	return clientFor(t, config)
}

func clientFor(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	c, err := client.New(config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// run starts a manager as suites do, until the test or stop ends it.
func run(t *testing.T, mgr ctrl.Manager) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return stop
}

func widget(version, name, field string, value int64) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "shop.example.com/" + version, "kind": "Widget", field: value,
		"metadata": map[string]any{"namespace": "default", "name": name},
	}}
}

// convertWidget renames size to length, and back.
func convertWidget(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: "Success"}}
	for _, raw := range review.Request.Objects {
		var fields map[string]any
		_ = json.Unmarshal(raw.Raw, &fields)
		fields["apiVersion"], fields["size"], fields["length"] = review.Request.DesiredAPIVersion, fields["length"], fields["size"]
		converted := runtime.RawExtension{Object: &unstructured.Unstructured{Object: fields}}
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, converted)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func TestWebhooksAreCalledOnlyWhileTheirManagerRuns(t *testing.T) {
	onBothClocks(t, func(t *testing.T, g Gomega) {
		env := &envtest.Environment{
			CRDDirectoryPaths: []string{"testdata"}, BinaryAssetsDirectory: "/nowhere",
			WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"testdata"}, IgnoreSchemeConvertible: true},
		}
		c, ctx, serving := start(t, env), t.Context(), &env.WebhookInstallOptions
		options := quietOptions()
		options.WebhookServer = webhook.NewServer(webhook.Options{
			Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir,
		})
		mgr, err := ctrl.NewManager(env.Config, options)
		g.Expect(err).NotTo(HaveOccurred())
		mgr.GetWebhookServer().Register("/convert", http.HandlerFunc(convertWidget))
		mgr.GetWebhookServer().Register("/validate", &admission.Webhook{
			Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
				return admission.ValidationResponse(req.Name != "bad", "it is bad")
			}),
		})
		unanswered := func() error { return c.Create(ctx, widget("v1", "bad", "size", 1)) }
		g.Eventually(unanswered).Should(MatchError(ContainSubstring("connection refused")))

		stop := run(t, mgr)
		g.Eventually(func() error {
			address := net.JoinHostPort(serving.LocalServingHost, strconv.Itoa(serving.LocalServingPort))
			conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
			if err != nil {
				return err
			}
			return conn.Close()
		}, time.Minute).Should(Succeed())
		g.Expect(mgr.GetWebhookServer().StartedChecker()(nil)).To(Succeed())
		g.Expect(c.Create(ctx, widget("v1", "bad", "size", 1))).To(MatchError(ContainSubstring("denied the request: it is bad")))
		g.Expect(c.Create(ctx, widget("v1", "small", "size", 0))).To(MatchError(apierrors.IsInvalid, "invalid"))
		g.Expect(c.Create(ctx, widget("v2", "good", "length", 3))).To(Succeed())
		stored := widget("v1", "good", "size", 0)
		g.Expect(c.Get(ctx, keyOf("good"), stored)).To(Succeed())
		g.Expect(stored.Object).To(HaveKeyWithValue("size", int64(3)))

		stop()
		g.Eventually(unanswered).Should(MatchError(ContainSubstring("connection refused")))
	})
}

func TestUsersMayDoWhatTheirRolesAllow(t *testing.T) {
	onBothClocks(t, func(t *testing.T, g Gomega) {
		env, ctx := &envtest.Environment{}, t.Context()
		admin := start(t, env)
		list := func(config *rest.Config) func() error {
			return func() error {
				_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default").List(ctx, metav1.ListOptions{})
				return err
			}
		}
		user, err := env.AddUser(envtest.User{Name: "ann", Groups: []string{"readers"}}, env.Config)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(list(user.Config())()).To(MatchError(ContainSubstring(`User "ann" cannot list resource "secrets"`)))

		account, token := &corev1.ServiceAccount{ObjectMeta: named("robot")}, &authenticationv1.TokenRequest{}
		g.Expect(admin.Create(ctx, account)).To(Succeed())
		g.Expect(admin.SubResource("token").Create(ctx, account, token)).To(Succeed())
		robot := rest.AnonymousClientConfig(env.Config)
		g.Expect(list(robot)()).To(MatchError(ContainSubstring("system:anonymous")))
		robot.BearerToken = "made-up"
		g.Expect(list(robot)()).To(MatchError(apierrors.IsUnauthorized, "unauthorized"))
		robot.BearerToken = token.Status.Token
		g.Expect(list(robot)()).To(MatchError(ContainSubstring("system:serviceaccount:default:robot")))

		g.Expect(admin.Create(ctx, &rbacv1.Role{ObjectMeta: named("read"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list"}},
		}})).To(Succeed())
		g.Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named("read"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "read"},
			Subjects: []rbacv1.Subject{{Kind: "Group", Name: "readers"}},
		})).To(Succeed())
		g.Eventually(list(user.Config())).Should(Succeed())
	})
}

func TestEnvironmentsAreApartAndReachableByKubeconfig(t *testing.T) {
	onBothClocks(t, func(t *testing.T, g Gomega) {
		hub, spoke, ctx := &envtest.Environment{}, &envtest.Environment{}, t.Context()
		inHub, inSpoke := start(t, hub), start(t, spoke)
		g.Expect(spoke.StartManager(quietOptions(), setUpKeeper)).To(Succeed())
		config, err := clientcmd.RESTConfigFromKubeConfig(spoke.KubeConfig)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(clientFor(t, config).Create(ctx, configMap("a"))).To(Succeed())
		g.Expect(inHub.Create(ctx, configMap("a"))).To(Succeed())
		g.Eventually(secretOf(inSpoke, "a"), time.Minute).Should(Succeed())
		g.Expect(secretOf(inHub, "a")()).To(MatchError(apierrors.IsNotFound, "not found"))

		borrowed := &envtest.Environment{UseExistingCluster: new(true), Config: spoke.Config}
		g.Expect(secretOf(start(t, borrowed), "a")()).To(Succeed())

		g.Expect(hub.Stop()).To(Succeed())
		g.Expect(secretOf(inHub, "a")()).To(MatchError(ContainSubstring("connection refused")))
		g.Expect(secretOf(inSpoke, "a")()).To(Succeed())
	})
}

func TestKubectlReachesTheCluster(t *testing.T) {
	onBothClocks(t, func(t *testing.T, g Gomega) {
		env := &envtest.Environment{}
		c := start(t, env)
		if _, err := exec.LookPath(env.ControlPlane.KubectlPath); err != nil {
			t.Skip("there is no kubectl in KUBEBUILDER_ASSETS or on the PATH")
		}
		user, err := env.AddUser(envtest.User{Name: "root", Groups: []string{"system:masters"}}, nil)
		g.Expect(err).NotTo(HaveOccurred())
		kubectl, err := user.Kubectl()
		g.Expect(err).NotTo(HaveOccurred())
		_, stderr, err := kubectl.Run("--cache-dir", t.TempDir(), "create", "secret", "generic", "a")
		g.Expect(err).NotTo(HaveOccurred(), fmt.Sprint(stderr))
		g.Expect(secretOf(c, "a")()).To(Succeed())
	})
}

func TestOnlyFlagsThatWouldChangeAnAnswerAreReported(t *testing.T) {
	g, env := NewWithT(t), &envtest.Environment{}
	env.ControlPlane.GetAPIServer().Args = envtest.DefaultKubeAPIServerFlags //nolint:staticcheck // Suites do.
	env.ControlPlane.GetAPIServer().Configure().Set("v", "4").Set("authorization-mode", "AlwaysAllow").
		Append("enable-admission-plugins", "PodSecurity,AlwaysPullImages").Append("feature-gates", "")
	stderr, err := os.CreateTemp(t.TempDir(), "")
	g.Expect(err).NotTo(HaveOccurred())
	func() {
		defer func(real *os.File) { os.Stderr = real }(os.Stderr)
		os.Stderr = stderr
		start(t, env)
	}()
	g.Expect(io.ReadAll(io.NewSectionReader(stderr, 0, 1<<20))).To(BeEquivalentTo(
		"reconsim: not modelled: --enable-admission-plugins=AlwaysPullImages; the server answers as if it had not been set\n"))

	user, err := env.AddUser(envtest.User{Name: "nobody"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(clientFor(t, user.Config()).Create(t.Context(), configMap("a"))).To(Succeed())
}

func TestTheVariableChoosesTheBinaries(t *testing.T) {
	t.Setenv("RECONSIM_ENVTEST", "real")
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	_, err := (&envtest.Environment{}).Start()
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("etcd")))

	t.Setenv("RECONSIM_ENVTEST", "true")
	_, err = (&envtest.Environment{}).Start()
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring(`it can be "real"`)))
}

func TestAManagerRestartsWithANewSetUp(t *testing.T) {
	onBothClocks(t, func(t *testing.T, g Gomega) {
		env, setUps := &envtest.Environment{}, 0
		c := start(t, env)
		g.Expect(env.RestartManager()).To(MatchError(ContainSubstring("StartManager")))
		g.Expect(env.StartManager(quietOptions(), func(mgr ctrl.Manager) error {
			setUps++
			return setUpKeeper(mgr)
		})).To(Succeed())
		g.Expect(c.Create(t.Context(), configMap("a"))).To(Succeed())
		g.Eventually(secretOf(c, "a"), time.Minute).Should(Succeed())

		// The keeper does not watch Secrets, so only a restart brings this one back.
		g.Expect(c.Delete(t.Context(), &corev1.Secret{ObjectMeta: named("a")})).To(Succeed())
		g.Consistently(secretOf(c, "a")).ShouldNot(Succeed())
		g.Expect(env.RestartManager()).To(Succeed())
		g.Expect(setUps).To(Equal(2))
		g.Eventually(secretOf(c, "a"), time.Minute).Should(Succeed())
	})
}
