package table

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func volumeCells(volume *corev1.PersistentVolume, _ clock) []any {
	spec := volume.Spec
	var claim string
	if spec.ClaimRef != nil {
		claim = spec.ClaimRef.Namespace + "/" + spec.ClaimRef.Name
	}
	return []any{
		spec.Capacity.Storage().String(), accessModes(spec.AccessModes), spec.PersistentVolumeReclaimPolicy, phase(volume, volume.Status.Phase), claim,
		spec.StorageClassName, ptr.Deref(spec.VolumeAttributesClassName, unset), volume.Status.Reason, ptr.Deref(spec.VolumeMode, unset),
	}
}

func claimCells(claim *corev1.PersistentVolumeClaim, _ clock) []any {
	spec := claim.Spec
	var capacity, modes string
	if spec.VolumeName != "" {
		capacity, modes = claim.Status.Capacity.Storage().String(), accessModes(claim.Status.AccessModes)
	}
	return []any{
		phase(claim, claim.Status.Phase), spec.VolumeName, capacity, modes,
		ptr.Deref(spec.StorageClassName, ""), ptr.Deref(spec.VolumeAttributesClassName, unset), ptr.Deref(spec.VolumeMode, unset),
	}
}

func phase[Phase ~string](obj kinds.Object, stored Phase) Phase {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return stored
}

func accessModes(modes []corev1.PersistentVolumeAccessMode) string {
	var short []string
	for _, known := range []struct {
		mode  corev1.PersistentVolumeAccessMode
		short string
	}{{corev1.ReadWriteOnce, "RWO"}, {corev1.ReadOnlyMany, "ROX"}, {corev1.ReadWriteMany, "RWX"}, {corev1.ReadWriteOncePod, "RWOP"}} {
		if slices.Contains(modes, known.mode) {
			short = append(short, known.short)
		}
	}
	return strings.Join(short, ",")
}

// markingDefault adds a mark to the name of the default storage class.
func markingDefault(plain layout) layout {
	return layout{plain.columns, func(obj kinds.Object, now clock) []any {
		cells := plain.cells(obj, now)
		if kinds.IsDefaultStorageClass(obj) {
			cells[0] = obj.GetName() + " (default)"
		}
		return cells
	}}
}
