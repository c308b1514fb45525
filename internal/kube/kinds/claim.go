package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

var claimRules = rules[corev1.PersistentVolumeClaim]{
	defaults: defaultClaim,
	halves: split(func(c *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaimSpec, *corev1.PersistentVolumeClaimStatus) {
		return &c.Spec, &c.Status
	}),
	create:         func(c *corev1.PersistentVolumeClaim) { mirrorDataSource(&c.Spec, false) },
	update:         func(c, old *corev1.PersistentVolumeClaim) { mirrorDataSource(&c.Spec, old.Spec.DataSource != nil) },
	check:          checkClaim,
	checkStatus:    checkClaimStatus,
	returnsDeleted: true,
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	fill(&claim.Status.Phase, corev1.ClaimPending)
	roundUp(claim.Status.Capacity, claim.Status.AllocatedResources)
	defaultClaimSpec(&claim.Spec)
}

func defaultClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	fillPointer(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Resources.Limits, spec.Resources.Requests)
}

// mirrorDataSource keeps dataSource and dataSourceRef alike. In a new claim the older field can name only a claim or a snapshot.
func mirrorDataSource(spec *corev1.PersistentVolumeClaimSpec, hadSource bool) {
	if ref := spec.DataSourceRef; ref != nil && ptr.Deref(ref.Namespace, "") != "" {
		spec.DataSourceRef = nil // Its feature gate is off.
	}
	switch source, ref := spec.DataSource, spec.DataSourceRef; {
	case source == nil && ref != nil:
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	case source == nil || ref != nil:
	case hadSource, slices.Contains([]string{"/PersistentVolumeClaim", "snapshot.storage.k8s.io/VolumeSnapshot"}, ptr.Deref(source.APIGroup, "")+"/"+source.Kind):
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	default:
		spec.DataSource = nil
	}
}

func checkAccessModes(at spot, modes []corev1.PersistentVolumeAccessMode) {
	at.need(len(modes) > 0)
	others := false
	for _, mode := range modes {
		known := oneOf(at, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
		others = others || known && mode != corev1.ReadWriteOncePod
	}
	at.forbidIf(others && slices.Contains(modes, corev1.ReadWriteOncePod), "may not use ReadWriteOncePod with other access modes")
}

func checkClaimSpec(at spot, spec *corev1.PersistentVolumeClaimSpec) {
	checkAccessModes(at.in("accessModes"), spec.AccessModes)
	at.in("selector").selector(spec.Selector)
	if size, set := spec.Resources.Requests[corev1.ResourceStorage]; at.in("resources").key("storage").need(set) && size.Sign() <= 0 {
		at.in("resources").key("storage").invalid(text(size), "must be greater than zero")
	}
	at.in("storageClassName").isIfSet(dnsSubdomain, ptr.Deref(spec.StorageClassName, ""))
	at.in("volumeAttributesClassName").isIfSet(dnsSubdomain, ptr.Deref(spec.VolumeAttributesClassName, ""))
	optionalOneOf(at.in("volumeMode"), spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	source, ref := spec.DataSource, spec.DataSourceRef
	if source != nil {
		checkDataSource(at.in("dataSource"), source.APIGroup, source.Kind, source.Name)
	}
	if ref != nil {
		checkDataSource(at.in("dataSourceRef"), ref.APIGroup, ref.Kind, ref.Name)
	}
	if source != nil && ref != nil && (!ptr.Equal(source.APIGroup, ref.APIGroup) || source.Kind != ref.Kind || source.Name != ref.Name) {
		at.invalid(source, "must match dataSourceRef")
	}
}

func checkDataSource(at spot, group *string, kind, name string) {
	at.in("name").need(name != "")
	at.in("kind").need(kind != "")
	at.in("apiGroup").isIfSet(dnsSubdomain, ptr.Deref(group, ""))
	if ptr.Deref(group, "") == "" && kind != "PersistentVolumeClaim" {
		at.invalid(kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
	}
}

func checkClaim(root spot, claim, old *corev1.PersistentVolumeClaim) {
	at := root.in("spec")
	checkClaimSpec(at, &claim.Spec)
	if old == nil {
		return
	}
	// Each change that is allowed is undone in a copy, which must then be the old spec.
	undone, was := claim.Spec.DeepCopy(), &old.Spec
	if was.VolumeName == "" {
		undone.VolumeName = ""
	}
	const classAnnotation = corev1.BetaStorageClassAnnotation
	oldClass, annotated := old.Annotations[classAnnotation]
	if was.StorageClassName == nil && undone.StorageClassName != nil && (!annotated || oldClass == *undone.StorageClassName) {
		undone.StorageClassName = nil
	} else if claim.Annotations[classAnnotation] != oldClass {
		root.in("metadata", "annotations", classAnnotation).invalid(claim.Annotations[classAnnotation], "field is immutable")
	}
	size, oldSize := undone.Resources.Requests[corev1.ResourceStorage], was.Resources.Requests[corev1.ResourceStorage]
	if claim.Status.Phase == corev1.ClaimBound {
		undone.VolumeAttributesClassName = was.VolumeAttributesClassName
		if undone.Resources.Requests != nil {
			undone.Resources.Requests[corev1.ResourceStorage] = oldSize
		}
	}
	at.forbidIf(differ(undone, was), "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	at.in("resources", "requests", "storage").forbidIf(size.Cmp(oldSize) < 0 && size.Cmp(old.Status.Capacity[corev1.ResourceStorage]) <= 0,
		"field can not be less than status.capacity")
	root.in("volumeMode").immutable(claim.Spec.VolumeMode, was.VolumeMode)
	at.in("volumeAttributesClassName").forbidIf(old.Status.CurrentVolumeAttributesClassName != nil && was.VolumeAttributesClassName != nil &&
		ptr.Deref(claim.Spec.VolumeAttributesClassName, "") == "", "update to nil or an empty string is forbidden when status.currentVolumeAttributesClassName is not nil")
}

func checkClaimStatus(root spot, claim, _ *corev1.PersistentVolumeClaim) {
	at := root.in("status")
	for name, size := range sorted(at, claim.Status.Capacity) {
		checkQuantity(at.in("capacity").key(string(name)), corev1.ResourceStorage, size)
	}
	for name, size := range sorted(at, claim.Status.AllocatedResources) {
		checkQuantity(at.in("allocatedResources").key(string(name)), name, size)
	}
	for _, state := range sorted(at, claim.Status.AllocatedResourceStatuses) {
		oneOf(at.in("allocatedResourceStatuses"), state,
			"ControllerResizeInProgress", "ControllerResizeInfeasible", "NodeResizePending", "NodeResizeInProgress", "NodeResizeInfeasible")
	}
}
