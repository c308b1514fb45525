package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	amounts "k8s.io/apiserver/pkg/quota/v1"

	"github.com/reconsim/reconsim/internal/kube/quota"
)

// chargeQuotas is the ResourceQuota plugin. It goes by each quota's status, and adds to the usage there at once.
// As on a real server the charge stays if the write then fails, until the quota controller counts again.
func (c *call) chargeQuotas(a *admission) error {
	if !c.kind.Namespaced || c.tables[quota.Quotas] == nil || !c.mayUseMore(a) {
		return nil
	}
	var charged []*corev1.ResourceQuota
	for _, e := range c.tables[quota.Quotas].in(c.key.namespace) {
		q := e.obj.(*corev1.ResourceQuota)
		if !quota.Covers(&q.Spec, a.obj) {
			continue
		}
		more := c.addedUsage(a, q)
		if c.options.NoQuotaController &&
			(len(amounts.Mask(more, c.limitsOn(q.Spec.Hard))) > 0 || c.unstated(a, c.limitsOn(q.Spec.Hard)) != "") {
			return notModelled(fmt.Sprintf("the ResourceQuota %s/%s while its stand-in is off: "+
				"set standIns: {resourceQuota: true}", q.Namespace, q.Name))
		}
		limits := c.limitsOn(q.Status.Hard)
		if missing := c.unstated(a, limits); missing != "" {
			return c.forbidden(a, "failed quota: %s: must specify %s", q.Name, missing)
		}
		if len(amounts.Mask(q.Status.Used, limits)) < len(limits) {
			return c.forbidden(a, "status unknown for quota: %s, resources: %s", q.Name,
				joined(limits, func(n corev1.ResourceName) string { return string(n) }))
		}
		if more = amounts.Mask(more, limits); len(more) == 0 {
			continue
		}
		used := amounts.Add(q.Status.Used, more)
		if fits, over := amounts.LessThanOrEqual(amounts.Mask(used, amounts.ResourceNames(more)), q.Status.Hard); !fits {
			show := func(list corev1.ResourceList) string {
				return joined(over, func(name corev1.ResourceName) string { return string(name) + "=" + new(list[name]).String() })
			}
			return c.forbidden(a, "exceeded quota: %s, requested: %s, used: %s, limited: %s", q.Name, show(more),
				show(q.Status.Used), show(q.Status.Hard))
		}
		q = q.DeepCopy()
		q.Status.Used, charged = used, append(charged, q)
	}
	if c.dryRun {
		return nil
	}
	for _, q := range charged {
		if err := c.on(c.tables[quota.Quotas], keyOf(q)).overwriteStatus(q); err != nil {
			return err
		}
		c.out.Changes[len(c.out.Changes)-1].Charge = true
	}
	return nil
}

func joined(names []corev1.ResourceName, text func(corev1.ResourceName) string) string {
	var parts []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		parts = append(parts, text(name))
	}
	return strings.Join(parts, ",")
}

// mayUseMore reports whether the write is of a sort that can raise what its namespace uses.
func (c *call) mayUseMore(a *admission) bool {
	switch old, isPod := a.old.(*corev1.Pod); {
	case a.obj == nil || c.req.Subresource != "":
		return c.req.Subresource == "resize"
	case isPod: // A deadline moves it to the scope Terminating.
		return old.Spec.ActiveDeadlineSeconds == nil && a.obj.(*corev1.Pod).Spec.ActiveDeadlineSeconds != nil
	}
	return a.operation == admissionv1.Create || c.kind.Resource == services || c.kind.Resource == claims
}

// limitsOn returns those of a quota's limits that objects of the call's kind count towards.
func (c *call) limitsOn(hard corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(hard)),
		func(name corev1.ResourceName) bool { return quota.Counted(name) != c.kind.Resource })
}

func (c *call) addedUsage(a *admission, q *corev1.ResourceQuota) corev1.ResourceList {
	usage := quota.Usage(c.kind.Resource, a.obj, c.options.Now())
	if a.old != nil && quota.Covers(&q.Spec, a.old) {
		usage = amounts.SubtractWithNonNegativeResult(usage, quota.Usage(c.kind.Resource, a.old, c.options.Now()))
	}
	return amounts.RemoveZeros(usage)
}

// unstated names the containers that do not say how much they take of the processor time or memory that is limited.
func (c *call) unstated(a *admission, limits []corev1.ResourceName) string {
	pod, isPod := a.obj.(*corev1.Pod)
	if !isPod || pod.Spec.Resources != nil && len(pod.Spec.Resources.Requests)+len(pod.Spec.Resources.Limits) > 0 {
		return ""
	}
	var parts []string
	for _, limit := range limits {
		bare, isLimit := strings.CutPrefix(strings.TrimPrefix(string(limit), corev1.DefaultResourceRequestsPrefix), "limits.")
		name := corev1.ResourceName(bare)
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			continue
		}
		var silent []string
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			stated := container.Resources.Requests
			if isLimit {
				stated = container.Resources.Limits
			}
			if _, ok := stated[name]; !ok {
				silent = append(silent, container.Name)
			}
		}
		if slices.Sort(silent); len(silent) > 0 {
			parts = append(parts, string(limit)+" for: "+strings.Join(silent, ","))
		}
	}
	return strings.Join(parts, "; ")
}
