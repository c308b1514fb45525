package kinds

import (
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

var jobRules = rules[batchv1.Job]{
	defaults:    defaultJob,
	halves:      split(func(j *batchv1.Job) (*batchv1.JobSpec, *batchv1.JobStatus) { return &j.Spec, &j.Status }),
	changed:     func(j, old *batchv1.Job) bool { return differ(&j.Spec, &old.Spec) },
	create:      generateSelector,
	check:       checkJob,
	checkStatus: checkJobStatus,
	fields: map[string]func(*batchv1.Job) string{
		"status.successful": func(j *batchv1.Job) string { return decimal(j.Status.Succeeded) },
	},
	orphansByDefault: true,
}

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if spec.Completions == nil && spec.Parallelism == nil {
		spec.Completions = new(int32(1))
	}
	fillPointer(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fillPointer(&spec.BackoffLimit, math.MaxInt32)
	}
	fillPointer(&spec.BackoffLimit, 6)
	fillPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		fillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				fill(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	fillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	defaultTemplate(&spec.Template)
	if len(job.Labels) == 0 && spec.Template.Labels != nil {
		job.Labels = spec.Template.Labels // Shared, so that the Job also gains the labels that are generated for its template.
	}
}

func generatedLabels(job *batchv1.Job) map[string]string {
	return map[string]string{
		"job-name": job.Name, batchv1.JobNameLabel: job.Name,
		"controller-uid": string(job.UID), batchv1.ControllerUidLabel: string(job.UID),
	}
}

func generateSelector(job *batchv1.Job) {
	spec := &job.Spec
	if isTrue(spec.ManualSelector) {
		return
	}
	for key, value := range generatedLabels(job) {
		if !metav1.HasLabel(spec.Template.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&spec.Template.ObjectMeta, key, value)
		}
	}
	fillPointer(&spec.Selector, metav1.LabelSelector{})
	if _, set := spec.Selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		metav1.AddLabelToSelector(spec.Selector, batchv1.ControllerUidLabel, string(job.UID))
	}
}

func isIndexed(spec *batchv1.JobSpec) bool {
	return spec.CompletionMode != nil && *spec.CompletionMode == batchv1.IndexedCompletion
}

func checkJob(root spot, job, old *batchv1.Job) {
	at, spec := root.in("spec"), &job.Spec
	if spec.Selector != nil && !isTrue(spec.ManualSelector) {
		generated, labels := generatedLabels(job), at.in("template", "metadata", "labels")
		for key, want := range sorted(labels, generated) {
			if old != nil && strings.Contains(key, "/") && !metav1.HasLabel(old.Spec.Template.ObjectMeta, key) { // Older Jobs lack the prefixed ones.
				continue
			}
			if value, set := spec.Template.Labels[key]; !set {
				labels.key(key).required("must be '" + want + "'")
			} else if value != want {
				labels.key(key).invalid(spec.Template.Labels, "must be '"+want+"'")
			}
		}
		if matches, err := selects(spec.Selector, generated); err == nil && !matches {
			at.in("selector").invalid(spec.Selector, "`selector` not auto-generated")
		}
	}
	checkJobSpec(at, spec)
	at.in("selector").need(spec.Selector != nil)
	at.in("selector").selector(spec.Selector)
	if matches, err := selects(spec.Selector, spec.Template.Labels); err == nil && !matches {
		reportUnselected(at, &spec.Template)
	}
	if isIndexed(spec) && spec.Completions != nil && *spec.Completions > 0 {
		if hostname := job.Name + "-" + decimal(*spec.Completions-1); dnsLabel(hostname) != nil {
			root.in("metadata", "name").invalid(job.Name, "will not able to create pod with invalid DNS label: "+hostname)
		}
	}
	if old != nil && job.Generation != old.Generation {
		checkJobChange(at, spec, old)
	}
}

func checkJobChange(at spot, spec *batchv1.JobSpec, old *batchv1.Job) {
	was := &old.Spec
	if !isIndexed(spec) {
		at.in("completions").immutable(spec.Completions, was.Completions)
	} else if spec.Completions != nil && !equal(spec.Completions, was.Completions) && *spec.Completions != *spec.Parallelism {
		at.in("completions").invalid(spec.Completions, "can only be modified in tandem with spec.parallelism")
	}
	at.in("selector").immutable(spec.Selector, was.Selector)
	at.in("completionMode").immutable(spec.CompletionMode, was.CompletionMode)
	at.in("podFailurePolicy").immutable(spec.PodFailurePolicy, was.PodFailurePolicy)
	at.in("backoffLimitPerIndex").immutable(spec.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	at.in("managedBy").immutable(spec.ManagedBy, was.ManagedBy)
	at.in("successPolicy").immutable(spec.SuccessPolicy, was.SuccessPolicy)

	template, oldTemplate := spec.Template, was.Template
	if isTrue(was.Suspend) && old.Status.StartTime == nil { // Until it first runs, a Job can be steered to other nodes.
		for _, t := range []*corev1.PodTemplateSpec{&template, &oldTemplate} {
			t.Labels, t.Annotations, t.Spec.NodeSelector, t.Spec.Tolerations, t.Spec.SchedulingGates = nil, nil, nil, nil, nil
			rest := corev1.Affinity{}
			if a := t.Spec.Affinity; a != nil {
				rest = corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
			}
			t.Spec.Affinity = &rest
		}
	}
	if differ(&template, &oldTemplate) {
		at.in("template").invalid(spec.Template, "field is immutable")
	}
}

// checkJobSpec checks what a Job and a CronJob's template of one have in common.
func checkJobSpec(at spot, spec *batchv1.JobSpec) {
	nonNegativeIfSet(at.in("parallelism"), spec.Parallelism)
	nonNegativeIfSet(at.in("completions"), spec.Completions)
	nonNegativeIfSet(at.in("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	nonNegativeIfSet(at.in("backoffLimit"), spec.BackoffLimit)
	nonNegativeIfSet(at.in("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	nonNegativeIfSet(at.in("backoffLimitPerIndex"), spec.BackoffLimitPerIndex)
	nonNegativeIfSet(at.in("maxFailedIndexes"), spec.MaxFailedIndexes)
	if spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil {
		at.in("backoffLimitPerIndex").required("when maxFailedIndexes is specified")
	}
	if spec.ManagedBy != nil {
		at.add(utilvalidation.IsDomainPrefixedPath(at.in("managedBy").path, *spec.ManagedBy)...)
		at.in("managedBy").maxLength(*spec.ManagedBy, 63)
	}
	known := spec.CompletionMode == nil || oneOf(at.in("completionMode"), *spec.CompletionMode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	if isIndexed(spec) {
		checkIndexedJob(at, spec)
	} else {
		for _, f := range [...]choice{
			{"backoffLimitPerIndex", known && spec.BackoffLimitPerIndex != nil}, {"maxFailedIndexes", known && spec.MaxFailedIndexes != nil}, {"successPolicy", spec.SuccessPolicy != nil},
		} {
			if f.set {
				at.in(f.name).invalid("", "requires indexed completion mode")
			}
		}
	}
	if spec.PodFailurePolicy != nil {
		for i, rule := range spec.PodFailurePolicy.Rules {
			checkFailureRule(at.in("podFailurePolicy", "rules").item(i), rule, spec)
		}
		optionalOneOf(at.in("podReplacementPolicy"), spec.PodReplacementPolicy, batchv1.Failed)
	} else {
		optionalOneOf(at.in("podReplacementPolicy"), spec.PodReplacementPolicy, batchv1.Failed, batchv1.TerminatingOrFailed)
	}

	checkTemplate(at.in("template"), &spec.Template)
	switch policy, at := spec.Template.Spec.RestartPolicy, at.in("template", "spec", "restartPolicy"); {
	case policy == corev1.RestartPolicyAlways:
		at.required(`valid values: "OnFailure", "Never"`)
	case oneOf(at, policy, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever) && spec.PodFailurePolicy != nil && policy != corev1.RestartPolicyNever:
		at.invalid(policy, `only "Never" is supported when podFailurePolicy is specified`)
	}
}

func checkIndexedJob(at spot, spec *batchv1.JobSpec) {
	if spec.Parallelism != nil && *spec.Parallelism > 100_000 {
		at.in("parallelism").invalid(*spec.Parallelism, "must be less than or equal to 100000 when completion mode is Indexed")
	}
	if spec.Completions == nil {
		at.in("completions").required("when completion mode is Indexed")
		return
	}
	if spec.MaxFailedIndexes != nil && *spec.MaxFailedIndexes > *spec.Completions {
		at.in("maxFailedIndexes").invalid(*spec.MaxFailedIndexes, "must be less than or equal to completions")
	}
	if spec.SuccessPolicy == nil {
		return
	}
	at = at.in("successPolicy", "rules")
	at.need(len(spec.SuccessPolicy.Rules) > 0)
	for i, rule := range spec.SuccessPolicy.Rules {
		at.item(i).need(rule.SucceededCount != nil || rule.SucceededIndexes != nil)
		most := *spec.Completions
		if rule.SucceededIndexes != nil {
			most = min(most, checkIndexes(at.item(i).in("succeededIndexes"), *rule.SucceededIndexes, *spec.Completions))
		}
		betweenIfSet(at.item(i).in("succeededCount"), rule.SucceededCount, 0, most)
	}
}

func checkFailureRule(at spot, rule batchv1.PodFailurePolicyRule, spec *batchv1.JobSpec) {
	requiredOneOf(at.in("action"), rule.Action, "Count", "FailIndex", "FailJob", "Ignore")
	if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
		at.in("action").invalid(rule.Action, "requires the backoffLimitPerIndex to be set")
	}
	if (rule.OnExitCodes != nil) == (len(rule.OnPodConditions) > 0) {
		at.invalid(rule, "specifying one of OnExitCodes and OnPodConditions is required")
	}
	for i, pattern := range rule.OnPodConditions {
		at.in("onPodConditions").item(i).in("type").is(qualifiedName, string(pattern.Type))
		requiredOneOf(at.in("onPodConditions").item(i).in("status"), pattern.Status, "False", "True", "Unknown")
	}
	codes, at := rule.OnExitCodes, at.in("onExitCodes")
	if codes == nil {
		return
	}
	requiredOneOf(at.in("operator"), codes.Operator, "In", "NotIn")
	if name := codes.ContainerName; name != nil && !hasContainer(&spec.Template.Spec, *name) {
		at.in("containerName").invalid(*name, "must be one of the container or initContainer names in the pod template")
	}
	if len(codes.Values) == 0 || !slices.IsSorted(codes.Values) {
		at.in("values").invalid(codes.Values, "must be ordered, and hold at least one value")
	}
	for i, code := range codes.Values {
		if code == 0 && codes.Operator == "In" {
			at.in("values").item(i).invalid(code, "must not be 0 for the In operator")
		}
		if slices.Contains(codes.Values[:i], code) {
			at.in("values").item(i).duplicate(code)
		}
	}
}
