package table

import (
	"cmp"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	none    = "<none>"
	unknown = "<unknown>"
	unset   = "<unset>"
)

// layouts is by resource. A resource without one gets its name and time of creation.
var layouts = map[string]layout{
	"pods":                   columns("Name, Ready, Status, Restarts, Age, +IP, +Node, +Nominated Node, +Readiness Gates", podCells),
	"nodes":                  columns("Name, Status, Roles, Age, Version, +Internal-IP, +External-IP, +OS-Image, +Kernel-Version, +Container-Runtime", nodeCells),
	"services":               columns("Name, Type, Cluster-IP, External-IP, Port(s), Age, +Selector", serviceCells),
	"endpoints":              columns("Name, Endpoints, Age", endpointsCells),
	"events":                 columns("Last Seen, Type, Reason, Object, +Subobject, +Source, Message, +First Seen, +Count, +Name", eventCells),
	"persistentvolumes":      columns("Name, Capacity, Access Modes, Reclaim Policy, Status, Claim, StorageClass, VolumeAttributesClass, Reason, Age, +VolumeMode", volumeCells),
	"persistentvolumeclaims": columns("Name, Status, Volume, Capacity, Access Modes, StorageClass, VolumeAttributesClass, Age, +VolumeMode", claimCells),
	"jobs.batch":             columns("Name, Status, Completions, Duration, Age, +Containers, +Images, +Selector", jobCells),

	"ingresses.networking.k8s.io": columns("Name, Class, Hosts, Address, Ports, Age", ingressCells),

	"namespaces": columns("Name, Status, Age", func(n *corev1.Namespace, _ clock) []any { return []any{n.Status.Phase} }),
	"configmaps": columns("Name, Data, Age", func(c *corev1.ConfigMap, _ clock) []any { return []any{len(c.Data) + len(c.BinaryData)} }),
	"secrets":    columns("Name, Type, Data, Age", func(s *corev1.Secret, _ clock) []any { return []any{s.Type, len(s.Data)} }),

	"serviceaccounts": columns("Name, Secrets, Age", func(a *corev1.ServiceAccount, _ clock) []any { return []any{len(a.Secrets)} }),
	"replicationcontrollers": columns("Name, Desired#, Current#, Ready#, Age, +Containers, +Images, +Selector", func(r *corev1.ReplicationController, _ clock) []any {
		names, images := containers(ptr.Deref(r.Spec.Template, corev1.PodTemplateSpec{}))
		return []any{r.Spec.Replicas, r.Status.Replicas, r.Status.ReadyReplicas, names, images, labels.FormatLabels(r.Spec.Selector)}
	}),
	"deployments.apps": columns("Name, Ready, Up-to-date, Available, Age, +Containers, +Images, +Selector", func(d *appsv1.Deployment, _ clock) []any {
		names, images := containers(d.Spec.Template)
		return []any{outOf(d.Status.ReadyReplicas, d.Spec.Replicas), d.Status.UpdatedReplicas, d.Status.AvailableReplicas, names, images, metav1.FormatLabelSelector(d.Spec.Selector)}
	}),
	"replicasets.apps": columns("Name, Desired#, Current#, Ready#, Age, +Containers, +Images, +Selector", func(r *appsv1.ReplicaSet, _ clock) []any {
		names, images := containers(r.Spec.Template)
		return []any{r.Spec.Replicas, r.Status.Replicas, r.Status.ReadyReplicas, names, images, metav1.FormatLabelSelector(r.Spec.Selector)}
	}),
	"statefulsets.apps": columns("Name, Ready, Age, +Containers, +Images", func(s *appsv1.StatefulSet, _ clock) []any {
		names, images := containers(s.Spec.Template)
		return []any{outOf(s.Status.ReadyReplicas, s.Spec.Replicas), names, images}
	}),
	"daemonsets.apps": columns("Name, Desired#, Current#, Ready#, Up-to-date#, Available#, Node Selector, Age, +Containers, +Images, +Selector", func(d *appsv1.DaemonSet, _ clock) []any {
		names, images := containers(d.Spec.Template)
		s := d.Status
		return []any{
			s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberReady, s.UpdatedNumberScheduled, s.NumberAvailable,
			labels.FormatLabels(d.Spec.Template.Spec.NodeSelector), names, images, metav1.FormatLabelSelector(d.Spec.Selector),
		}
	}),
	"controllerrevisions.apps": columns("Name, Controller, Revision, Age", func(r *appsv1.ControllerRevision, _ clock) []any {
		controller := none
		if owner := metav1.GetControllerOf(r); owner != nil {
			kind := (&metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}).GroupVersionKind().GroupKind()
			controller = strings.ToLower(kind.String()) + "/" + owner.Name
		}
		return []any{controller, r.Revision}
	}),
	"cronjobs.batch": columns("Name, Schedule, Timezone, Suspend?, Active#, Last Schedule, Age, +Containers, +Images, +Selector", func(c *batchv1.CronJob, now clock) []any {
		last, suspend := none, "False"
		if c.Status.LastScheduleTime != nil {
			last = now.since(c.Status.LastScheduleTime.Time)
		}
		if ptr.Deref(c.Spec.Suspend, false) {
			suspend = "True"
		}
		job := c.Spec.JobTemplate.Spec
		names, images := containers(job.Template)
		return []any{c.Spec.Schedule, ptr.Deref(c.Spec.TimeZone, none), suspend, len(c.Status.Active), last, names, images, metav1.FormatLabelSelector(job.Selector)}
	}),
	"poddisruptionbudgets.policy": columns("Name, Min Available, Max Unavailable, Allowed Disruptions#, Age", func(b *policyv1.PodDisruptionBudget, _ clock) []any {
		absent := intstr.FromString("N/A")
		least, most := ptr.Deref(b.Spec.MinAvailable, absent), ptr.Deref(b.Spec.MaxUnavailable, absent)
		return []any{least.String(), most.String(), b.Status.DisruptionsAllowed}
	}),
	"leases.coordination.k8s.io": columns("Name, Holder, Age", func(l *coordinationv1.Lease, _ clock) []any {
		return []any{ptr.Deref(l.Spec.HolderIdentity, "")}
	}),
	"networkpolicies.networking.k8s.io": columns("Name, Pod-Selector, Age", func(p *networkingv1.NetworkPolicy, _ clock) []any {
		return []any{metav1.FormatLabelSelector(&p.Spec.PodSelector)}
	}),
	"priorityclasses.scheduling.k8s.io": columns("Name, Value#, Global-Default?, Age, PreemptionPolicy", func(p *schedulingv1.PriorityClass, _ clock) []any {
		return []any{p.Value, p.GlobalDefault, ptr.Deref(p.PreemptionPolicy, "")}
	}),
	"storageclasses.storage.k8s.io": markingDefault(columns("Name, Provisioner, ReclaimPolicy, VolumeBindingMode, AllowVolumeExpansion, Age", func(c *storagev1.StorageClass, _ clock) []any {
		return []any{
			c.Provisioner, ptr.Deref(c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ptr.Deref(c.VolumeBindingMode, storagev1.VolumeBindingImmediate), ptr.Deref(c.AllowVolumeExpansion, false),
		}
	})),
	"rolebindings.rbac.authorization.k8s.io": columns(bindingHeadings, func(b *rbacv1.RoleBinding, _ clock) []any {
		return bindingCells(b.RoleRef, b.Subjects)
	}),
	"clusterrolebindings.rbac.authorization.k8s.io": columns(bindingHeadings, func(b *rbacv1.ClusterRoleBinding, _ clock) []any {
		return bindingCells(b.RoleRef, b.Subjects)
	}),
	"mutatingwebhookconfigurations.admissionregistration.k8s.io": columns("Name, Webhooks#, Age", func(c *admissionv1.MutatingWebhookConfiguration, _ clock) []any {
		return []any{len(c.Webhooks)}
	}),
	"validatingwebhookconfigurations.admissionregistration.k8s.io": columns("Name, Webhooks#, Age", func(c *admissionv1.ValidatingWebhookConfiguration, _ clock) []any {
		return []any{len(c.Webhooks)}
	}),
}

const bindingHeadings = "Name, Role, Age, +Users, +Groups, +ServiceAccounts"

func bindingCells(role rbacv1.RoleRef, subjects []rbacv1.Subject) []any {
	names := map[string][]string{}
	for _, subject := range subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			subject.Name = subject.Namespace + "/" + subject.Name
		}
		names[subject.Kind] = append(names[subject.Kind], subject.Name)
	}
	cells := []any{role.Kind + "/" + role.Name}
	for _, kind := range []string{rbacv1.UserKind, rbacv1.GroupKind, rbacv1.ServiceAccountKind} {
		cells = append(cells, strings.Join(names[kind], ", "))
	}
	return cells
}

func outOf(have int32, want *int32) string { return fmt.Sprintf("%d/%d", have, ptr.Deref(want, 1)) }

func containers(template corev1.PodTemplateSpec) (names, images string) {
	all := template.Spec.Containers
	return joined(all, func(c corev1.Container) string { return c.Name }), joined(all, func(c corev1.Container) string { return c.Image })
}

func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ",")
}

// firstFew lists at most three, and counts the rest.
func firstFew(items []string, ifNone string) string {
	const shown = 3
	if len(items) > shown {
		return fmt.Sprintf("%s + %d more...", strings.Join(items[:shown], ","), len(items)-shown)
	}
	return cmp.Or(strings.Join(items, ","), ifNone)
}
