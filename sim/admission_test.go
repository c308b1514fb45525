package sim_test

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

const mapsPath = "/validate--v1-configmap"

// refusing is a manager whose webhook for ConfigMaps refuses in its own name, after a time.
func refusing(name string, after time.Duration) sim.Option {
	return sim.Manager(name, func(mgr ctrl.Manager) error {
		mgr.GetWebhookServer().Register(mapsPath, &admission.Webhook{Handler: admission.HandlerFunc(
			func(ctx context.Context, _ admission.Request) admission.Response {
				sleep(ctx, after)
				return admission.Denied("by " + name)
			})})
		return nil
	})
}

func configuration(service, path, more string) string {
	return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, webhooks: [{name: w.example.com,
      admissionReviewVersions: [v1], sideEffects: None,
      clientConfig: {service: {namespace: system, name: ` + service + `, path: ` + path + `}},
      rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps],
      operations: [CREATE]}], objectSelector: {matchLabels: {k: v}}, ` + more + `}]}`
}

// createMap runs the managers beside "c", which creates a ConfigMap, and returns what it was told.
func createMap(t *testing.T, version int, controllers, objects string, managers ...sim.Option) (*sim.Result, string) {
	t.Helper()
	told := "created"
	creates := once(func(ctx context.Context, _ sim.Env, c kubernetes.Interface) {
		obj := configMap("a")
		obj.Labels = map[string]string{"k": "v"}
		if _, err := c.CoreV1().ConfigMaps("default").Create(ctx, obj, metav1.CreateOptions{}); err != nil {
			told = err.Error()
		}
	})
	result := runFormat(t, version, "controllers: ["+controllers+", c]\nobjects: ["+objects+"]",
		append(managers, creates)...)
	return result, told
}

func TestTwoManagersThatServeOnePath(t *testing.T) {
	const deployed = `, {apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: system}, spec: {selector: {app: m}, ports: [{port: 443}]}},
  {apiVersion: v1, kind: ServiceAccount, metadata: {name: m, namespace: system}},
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: m, namespace: system},
    spec: {replicas: 0, selector: {matchLabels: {app: m}},
    template: {metadata: {labels: {app: m}}, spec: {serviceAccountName: m, containers: [{name: m, image: m}]}}}}`
	one, two := refusing("one", 0), refusing("two", 0)
	for _, c := range []struct{ controllers, objects, told string }{
		{"one, two", configuration("two-webhook-service", mapsPath, ""), "by two"},
		{"one, {name: two, webhookService: system/hooks}", configuration("hooks", mapsPath, ""), "by two"},
		{"{name: one, webhookService: system/other}, two", configuration("hooks", mapsPath, ""), "by two"},
		{"one, {name: two, serviceAccount: system/m}", configuration("hooks", mapsPath, "") + deployed, "by two"},
		{"one, {name: two, webhookService: system/hooks}", configuration("hooks", "/validate-typo", ""),
			"could not find the requested resource"},
	} {
		if result, told := createMap(t, 2, c.controllers, c.objects, one, two); !strings.Contains(told, c.told) {
			t.Errorf("%s: %s\n%s", c.controllers, told, result)
		}
	}
	result, _ := createMap(t, 2, "one, two", configuration("hooks", mapsPath, ""), one, two)
	wantFinding(t, result, replay.Inconclusive, "not-modelled", "webhookService: system/hooks")
}

func TestAHandlerThatNoConfigurationNames(t *testing.T) {
	mistyped := configuration("hooks", "/validate-typo", "failurePolicy: Ignore")
	if result, told := createMap(t, 1, "one", mistyped, refusing("one", 0)); !strings.Contains(told, "by one") ||
		len(result.Warnings) > 0 {
		t.Errorf("format 1: %s\n%s", told, result)
	}
	result, told := createMap(t, 2, "one", mistyped, refusing("one", 0))
	if told != "created" || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, mapsPath) {
		t.Errorf("format 2: %s\n%s", told, result)
	}
	result, _ = createMap(t, 2, "one", configuration("hooks", mapsPath, ""), refusing("one", 0))
	if len(result.Warnings) > 0 || result.Stats.Judged["webhooks-configured"] == 0 {
		t.Errorf("with the right path:\n%s", result)
	}
}

func TestAWebhookHasItsOwnTimeout(t *testing.T) {
	for more, want := range map[string]string{"timeoutSeconds: 14": "deadline exceeded", "timeoutSeconds: 16": "by one"} {
		if _, told := createMap(t, 2, "one", configuration("hooks", mapsPath, more),
			refusing("one", 15*time.Second)); !strings.Contains(told, want) {
			t.Errorf("%s: %s", more, told)
		}
	}
}

func TestAQuotaHoldsPodsBackUntilThereIsRoom(t *testing.T) {
	const scenario = `
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 2, limits.cpu: 10}}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: old}, spec: {containers: [{name: c, image: i}]}}
steps:
  - apply: {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web},
      spec: {replicas: 2, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}}}
  - wait: 1m
  - expect: {object: rs/web, match: {status: {replicas: 1, conditions: [{type: ReplicaFailure, reason: FailedCreate}]}}}
  - expect: {object: quota/q, match: {status: {used: {pods: "2", limits.cpu: "1"}}}}
  - delete: pod/old
  - settle
  - expect: {object: rs/web, match: {status: {readyReplicas: 2}}}
  - expect: {object: quota/q, match: {status: {used: {pods: "2", limits.cpu: "2"}}}}
`
	for _, event := range eventsOf(wantPass(t, runFormat(t, 2, scenario)), replay.Called) {
		if len(event.Changes) > 0 && event.Changes[0].Ref.Resource != event.Call.Ref.Resource {
			t.Errorf("the charge is logged as the caller's: %v", event)
		}
	}
	wantFinding(t, runFormat(t, 1, scenario), replay.Inconclusive, "not-modelled", "standIns: {resourceQuota: true}")
	wantPass(t, runFormat(t, 1, scenario+"standIns: {resourceQuota: true}"))
}

func TestTheChargeForAFailedCreateIsGivenBackLater(t *testing.T) {
	twice := once(func(ctx context.Context, _ sim.Env, c kubernetes.Interface) {
		for range 2 {
			_, _ = c.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: configMap("a").ObjectMeta},
				metav1.CreateOptions{})
		}
	})
	wantPass(t, runFormat(t, 2, `
controllers: [c]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {secrets: 5}}}]
steps:
  - wait: 1m
  - expect: {object: quota/q, match: {status: {used: {secrets: "2"}}}}
  - settle
  - expect: {object: quota/q, match: {status: {used: {secrets: "1"}}}}`, twice))
}

func TestAnAPIServiceLoadsAndItsAPIIsNotModelled(t *testing.T) {
	const bundle = `objects: [{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io}, spec: {group: metrics.k8s.io,
  version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: kube-system, name: metrics-server}}}]
`
	mustPass(t, bundle+"steps: [{expect: {object: apiservice/v1beta1.metrics.k8s.io, match: {spec: {service: {port: 443}}}}}]")
	asks := once(func(ctx context.Context, _ sim.Env, c kubernetes.Interface) {
		c.CoreV1().RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1/nodes").Do(ctx)
	})
	wantFinding(t, runFormat(t, 1, bundle+"controllers: [c]", asks), replay.Inconclusive, "not-modelled",
		"metrics.k8s.io/v1beta1")
}

func TestASeriesLandsOnTheEventThatItRepeats(t *testing.T) {
	records := runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		recorder := mgr.GetEventRecorder("c")
		record := func(reasons ...string) {
			for _, reason := range reasons {
				recorder.Eventf(configMap("a"), nil, corev1.EventTypeNormal, reason, "Act", "note")
			}
			sleep(ctx, time.Minute)
		}
		sleep(ctx, time.Minute)
		record("First", "Second", "Third")
		record("Second")
		return nil
	})
	mustPass(t, oneMap+`steps:
  - wait: 5m
  - expect: {objects: events, count: 3}
  - expect: {objects: events, match: {reason: Second, series: {count: 2}}, count: 1}
  - expect: {objects: events, match: {series: null}, count: 2}`, records)
}

func TestARecordersSeriesAreWrittenInOneOrder(t *testing.T) {
	records := runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		for range 3 {
			sleep(ctx, time.Minute)
			for reason := range strings.SplitSeq("ABCDEFGHIJKL", "") {
				mgr.GetEventRecorder("c").Eventf(configMap("a"), nil, corev1.EventTypeNormal, reason, "Act", "note")
				sleep(ctx, time.Duration(reason[0]%2))
			}
		}
		return nil
	})
	const history = oneMap + `steps:
  - wait: 20m
  - expect: {objects: events, match: {series: {count: 3}}, count: 12}`
	if at := replay.FirstDifference(passes(t, history, records).Log(), passes(t, history, records).Log()); at != 0 {
		t.Errorf("two runs differ at event #%d", at)
	}
}

func TestALetterThatKubectlReadsAsABoolean(t *testing.T) {
	read := func(version, value string) error {
		_, err := scenarios.Parse([]byte("version: "+version+"\nobjects: [{apiVersion: v1, kind: Node, metadata: {name: n, labels: {k: "+value+"}}}]"), "")
		return err
	}
	if err := read("2", "y"); err == nil || !strings.Contains(err.Error(), `write "y"`) {
		t.Errorf("format 2: %v", err)
	}
	if quoted, old := read("2", `"y"`), read("1", "y"); quoted != nil || old != nil {
		t.Errorf("in quotes: %v; in format 1: %v", quoted, old)
	}
}
