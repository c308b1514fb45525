package kinds

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
)

var statefulSetRules = rules[appsv1.StatefulSet]{
	name:     validation.NameIsDNSLabel,
	defaults: defaultStatefulSet,
	halves: split(func(s *appsv1.StatefulSet) (*appsv1.StatefulSetSpec, *appsv1.StatefulSetStatus) {
		return &s.Spec, &s.Status
	}),
	changed: func(s, old *appsv1.StatefulSet) bool { return differ(&s.Spec, &old.Spec) },
	check:   checkStatefulSet,
	checkStatus: func(root spot, set, old *appsv1.StatefulSet) {
		at, s := root.in("status"), &set.Status
		checkReplicaCounts(at, s.ObservedGeneration, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
		checkPartOfReplicas(at.in("currentReplicas"), s.CurrentReplicas, s.Replicas)
		checkPartOfReplicas(at.in("updatedReplicas"), s.UpdatedReplicas, s.Replicas)
		checkCollisions(at, s.CollisionCount, old.Status.CollisionCount)
	},
}

func defaultStatefulSet(s *appsv1.StatefulSet) {
	spec := &s.Spec
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, 10)
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" { // Naming the type, and no more, leaves rollingUpdate unset.
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.RollingUpdate != nil {
		fillPointer(&strategy.RollingUpdate.Partition, 0)
	}
	fillPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultTemplate(&spec.Template)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		set(&claim.APIVersion, "v1")
		set(&claim.Kind, "PersistentVolumeClaim")
		defaultClaim(claim)
	}
}

func checkStatefulSet(root spot, set, old *appsv1.StatefulSet) {
	at, spec := root.in("spec"), &set.Spec
	if old != nil {
		fixed := func(s *appsv1.StatefulSetSpec) *appsv1.StatefulSetSpec {
			return &appsv1.StatefulSetSpec{Selector: s.Selector, ServiceName: s.ServiceName, VolumeClaimTemplates: s.VolumeClaimTemplates, PodManagementPolicy: s.PodManagementPolicy}
		}
		at.forbidIf(differ(fixed(spec), fixed(&old.Spec)), "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', "+
			"'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	} else {
		at.in("serviceName").isIfSet(dnsLabel, spec.ServiceName)
		for i := range spec.VolumeClaimTemplates {
			checkClaimSpec(at.in("volumeClaimTemplates").item(i).in("spec"), &spec.VolumeClaimTemplates[i].Spec)
		}
	}
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		at.in("podManagementPolicy").invalid(policy, "must be 'OrderedReady' or 'Parallel'")
	}
	switch strategy, at := spec.UpdateStrategy, at.in("updateStrategy"); {
	case strategy.Type != appsv1.OnDeleteStatefulSetStrategyType && strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		at.invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'")
	case strategy.RollingUpdate == nil:
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		at.in("rollingUpdate").invalid(strategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	default:
		nonNegativeIfSet(at.in("rollingUpdate", "partition"), strategy.RollingUpdate.Partition)
	}
	oneOf(at.in("persistentVolumeClaimRetentionPolicy", "whenDeleted"), spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, "Retain", "Delete")
	oneOf(at.in("persistentVolumeClaimRetentionPolicy", "whenScaled"), spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, "Retain", "Delete")
	nonNegative(at.in("replicas"), *spec.Replicas)
	nonNegative(at.in("minReadySeconds"), spec.MinReadySeconds)
	if spec.Ordinals != nil {
		nonNegative(at.in("ordinals", "start"), spec.Ordinals.Start)
	}
	if checkOwnSelector(at, spec.Selector, &spec.Template, "statefulset") {
		checkLastingTemplate(at.in("template"), withClaimVolumes(spec), "StatefulSet")
	}
}

// withClaimVolumes returns the template as pods will have it: with a volume for each claim, and without the host names that get replaced.
func withClaimVolumes(spec *appsv1.StatefulSetSpec) *corev1.PodTemplateSpec {
	template := spec.Template
	template.Spec.Hostname, template.Spec.Subdomain, template.Spec.Volumes = "", "", nil
	for _, claim := range spec.VolumeClaimTemplates {
		if !slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name }) {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		}
	}
	for _, volume := range spec.Template.Spec.Volumes {
		if !slices.ContainsFunc(spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name }) {
			template.Spec.Volumes = append(template.Spec.Volumes, volume)
		}
	}
	return &template
}
