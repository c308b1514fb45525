package apiserver

import (
	"context"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	psadmission "k8s.io/pod-security-admission/admission"
	psconfig "k8s.io/pod-security-admission/admission/api/load"
	psapi "k8s.io/pod-security-admission/api"
	psmetrics "k8s.io/pod-security-admission/metrics"
	pspolicy "k8s.io/pod-security-admission/policy"
)

// podSecurity is Kubernetes' own plugin as 1.34 configures it, still without a cluster to read.
var podSecurity = sync.OnceValue(func() psadmission.Admission {
	evaluator, err := pspolicy.NewEvaluator(pspolicy.DefaultChecks(), new(psapi.MajorMinorVersion(1, 34)))
	utilruntime.Must(err)
	defaults, err := psconfig.LoadFromData(nil)
	utilruntime.Must(err)
	plugin := psadmission.Admission{Configuration: defaults, Evaluator: evaluator, Metrics: noMetrics{}}
	utilruntime.Must(plugin.CompleteConfiguration())
	return plugin
})

func (c *call) checkPodSecurity(a *admission) error {
	hasPods := psadmission.DefaultPodSpecExtractor{}.HasPodSpec(c.resource())
	if a.obj == nil || !hasPods && c.kind.Resource != namespaces || !setsPodSecurity(c.namespaceLabels(a)) {
		return nil
	}
	plugin := podSecurity()
	plugin.NamespaceGetter, plugin.PodLister = podSecurityReader{c.Server}, podSecurityReader{c.Server}
	verdict := plugin.Validate(context.Background(), &psapi.AttributesRecord{
		Name: c.key.name, Namespace: c.key.namespace, Kind: c.kind.GVK, Resource: c.kind.GVR(),
		Subresource: c.req.Subresource,
		Operation:   a.operation, Object: a.obj, OldObject: a.old, Username: c.user.Name,
	})
	c.warn(verdict.Warnings...)
	if !verdict.Allowed {
		return &apierrors.StatusError{ErrStatus: *verdict.Result}
	}
	return nil
}

func setsPodSecurity(labels map[string]string) bool {
	for key := range labels {
		if strings.HasPrefix(key, "pod-security.kubernetes.io/") {
			return true
		}
	}
	return false
}

type podSecurityReader struct{ server *Server }

func (r podSecurityReader) GetNamespace(_ context.Context, name string) (*corev1.Namespace, error) {
	if namespace, found := r.server.Get(namespaces, "", name).(*corev1.Namespace); found {
		return namespace, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource(namespaces), name)
}

func (r podSecurityReader) ListPods(_ context.Context, namespace string) (all []*corev1.Pod, _ error) {
	for _, e := range r.server.tables[pods].in(namespace) {
		all = append(all, e.obj.(*corev1.Pod))
	}
	return all, nil
}

type noMetrics struct{}

func (noMetrics) RecordEvaluation(psmetrics.Decision, psapi.LevelVersion, psmetrics.Mode, psapi.Attributes) {
}
func (noMetrics) RecordExemption(psapi.Attributes)   {}
func (noMetrics) RecordError(bool, psapi.Attributes) {}
