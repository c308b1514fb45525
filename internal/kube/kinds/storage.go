package kinds

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var persistentVolumeRules = rules[corev1.PersistentVolume]{
	defaults: func(v *corev1.PersistentVolume) {
		spec := &v.Spec
		fill(&v.Status.Phase, corev1.VolumePending)
		fill(&spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		fillPointer(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		roundUp(spec.Capacity)
		defaultDisks(spec.HostPath, spec.AzureDisk)
		if spec.ISCSI != nil {
			fill(&spec.ISCSI.ISCSIInterface, "default")
		}
		if spec.RBD != nil {
			defaultRBD(&spec.RBD.RBDPool, &spec.RBD.RadosUser, &spec.RBD.Keyring)
		}
	},
	halves: split(func(v *corev1.PersistentVolume) (*corev1.PersistentVolumeSpec, *corev1.PersistentVolumeStatus) {
		return &v.Spec, &v.Status
	}),
	create: func(v *corev1.PersistentVolume) { v.Status.Phase = corev1.VolumePending },
	stamp: func(v, old *corev1.PersistentVolume, now time.Time) {
		switch since := &v.Status.LastPhaseTransitionTime; {
		case old != nil && v.Status.Phase == old.Status.Phase:
			fill(since, old.Status.LastPhaseTransitionTime)
		case *since == nil || old != nil && (*since).Equal(old.Status.LastPhaseTransitionTime):
			*since = new(metav1.NewTime(now))
		}
	},
	check:          checkPersistentVolume,
	returnsDeleted: true,
}

func checkPersistentVolume(root spot, v, old *corev1.PersistentVolume) {
	at, spec := root.in("spec"), &v.Spec
	checkAccessModes(at.in("accessModes"), spec.AccessModes)
	at.in("capacity").need(len(spec.Capacity) > 0)
	if _, sized := spec.Capacity[corev1.ResourceStorage]; !sized || len(spec.Capacity) > 1 {
		oneOf(at.in("capacity"), "", "storage")
	}
	for name, size := range sorted(at, spec.Capacity) {
		if size.Sign() <= 0 {
			at.in("capacity").key(string(name)).invalid(text(size), "must be greater than zero")
		}
	}
	oneOf(at.in("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy, "Delete", "Recycle", "Retain")
	at.in("storageClassName").isIfSet(dnsSubdomain, spec.StorageClassName)
	optionalOneOf(at.in("volumeMode"), spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	if class := spec.VolumeAttributesClassName; class != nil {
		at.in("volumeAttributesClassName").isRequired(dnsSubdomain, *class)
		at.in("csi").need(spec.CSI != nil)
	}
	if affinity := spec.NodeAffinity; affinity != nil && at.in("nodeAffinity", "required").need(affinity.Required != nil) {
		checkNodeSelector(at.in("nodeAffinity", "required"), affinity.Required)
	}
	checkPersistentSource(at, spec)
	if old == nil {
		return
	}
	at.in("persistentvolumesource").forbidIf(differ(&spec.PersistentVolumeSource, &old.Spec.PersistentVolumeSource), "spec.persistentvolumesource is immutable after creation")
	root.in("volumeMode").immutable(spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		root.in("nodeAffinity").immutable(spec.NodeAffinity, old.Spec.NodeAffinity)
	}
	at.in("volumeAttributesClassName").forbidIf(old.Spec.VolumeAttributesClassName != nil && spec.VolumeAttributesClassName == nil, "update from non-nil value to nil is forbidden")
}

func checkPersistentSource(spec spot, v *corev1.PersistentVolumeSpec) {
	chosen := spec.firstChoice("volume type",
		choice{"hostPath", v.HostPath != nil}, choice{"gcePersistentDisk", v.GCEPersistentDisk != nil}, choice{"awsElasticBlockStore", v.AWSElasticBlockStore != nil},
		choice{"glusterfs", v.Glusterfs != nil}, choice{"flocker", v.Flocker != nil}, choice{"nfs", v.NFS != nil}, choice{"rbd", v.RBD != nil},
		choice{"quobyte", v.Quobyte != nil}, choice{"cephFS", v.CephFS != nil}, choice{"iscsi", v.ISCSI != nil}, choice{"cinder", v.Cinder != nil},
		choice{"fc", v.FC != nil}, choice{"flexVolume", v.FlexVolume != nil}, choice{"azureFile", v.AzureFile != nil}, choice{"vsphereVolume", v.VsphereVolume != nil},
		choice{"photonPersistentDisk", v.PhotonPersistentDisk != nil}, choice{"portworxVolume", v.PortworxVolume != nil}, choice{"azureDisk", v.AzureDisk != nil},
		choice{"scaleIO", v.ScaleIO != nil}, choice{"local", v.Local != nil}, choice{"storageos", v.StorageOS != nil}, choice{"csi", v.CSI != nil})
	switch at := spec.in(chosen); chosen {
	case "":
		spec.required("must specify a volume type")
	case "hostPath":
		checkHostPath(at, v.HostPath)
		spec.in("persistentVolumeReclaimPolicy").forbidIf(path.Clean(v.HostPath.Path) == "/" && v.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle,
			"may not be 'recycle' for a hostPath mount of '/'")
	case "nfs":
		checkNFS(at, v.NFS)
	case "local":
		at.in("path").isRequired(noBacksteps, v.Local.Path)
		if v.NodeAffinity == nil {
			spec.in("nodeAffinity").required("Local volume requires node affinity")
		}
	case "csi":
		checkDriverName(at.in("driver"), v.CSI.Driver)
		at.in("volumeHandle").need(v.CSI.VolumeHandle != "")
		for name, ref := range sorted(at, map[string]*corev1.SecretReference{
			"controllerPublishSecretRef": v.CSI.ControllerPublishSecretRef, "controllerExpandSecretRef": v.CSI.ControllerExpandSecretRef,
			"nodePublishSecretRef": v.CSI.NodePublishSecretRef, "nodeExpandSecretRef": v.CSI.NodeExpandSecretRef,
		}) {
			if ref != nil {
				at.in(name, "name").isRequired(dnsSubdomain, ref.Name)
				at.in(name, "namespace").isRequired(dnsLabel, ref.Namespace)
			}
		}
	}
}

var storageClassRules = rules[storagev1.StorageClass]{
	defaults: func(c *storagev1.StorageClass) {
		fillPointer(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		fillPointer(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	},
	check: func(root spot, c, old *storagev1.StorageClass) {
		root.in("provisioner").isRequired(qualifiedName, strings.ToLower(c.Provisioner))
		checkParameters(root.in("parameters"), c.Parameters)
		if *c.ReclaimPolicy != "" {
			oneOf(root.in("reclaimPolicy"), *c.ReclaimPolicy, "Delete", "Retain")
		}
		oneOf(root.in("volumeBindingMode"), *c.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
		for i, term := range c.AllowedTopologies {
			if len(term.MatchLabelExpressions) == 0 || slices.ContainsFunc(c.AllowedTopologies[:i], func(t corev1.TopologySelectorTerm) bool { return equal(t, term) }) {
				root.in("allowedTopologies").item(i).in("matchLabelExpressions").duplicate("")
			}
			for j, match := range term.MatchLabelExpressions {
				at := root.in("allowedTopologies").item(i).in("matchLabelExpressions").item(j)
				at.in("key").is(qualifiedName, match.Key)
				if repeats(term.MatchLabelExpressions, j, func(m *corev1.TopologySelectorLabelRequirement) string { return m.Key }) {
					at.in("key").duplicate(match.Key)
				}
				at.in("values").need(len(match.Values) > 0)
				at.in("values").distinct(match.Values)
			}
		}
		if old != nil {
			root.in("parameters").forbidIf(!equal(c.Parameters, old.Parameters), "updates to parameters are forbidden.")
			root.in("provisioner").forbidIf(c.Provisioner != old.Provisioner, "updates to provisioner are forbidden.")
			root.in("reclaimPolicy").forbidIf(!equal(c.ReclaimPolicy, old.ReclaimPolicy), "updates to reclaimPolicy are forbidden.")
			root.in("volumeBindingMode").immutable(c.VolumeBindingMode, old.VolumeBindingMode)
		}
	},
	returnsDeleted: true,
}

// IsDefaultStorageClass reports whether a StorageClass is marked as the default.
func IsDefaultStorageClass(class metav1.Object) bool {
	annotations := class.GetAnnotations()
	return annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

func checkParameters(at spot, parameters map[string]string) {
	if _, blank := parameters[""]; blank {
		at.invalid("", "field can not be empty.")
	}
}

var volumeAttributesClassRules = rules[storagev1.VolumeAttributesClass]{
	check: func(root spot, c, old *storagev1.VolumeAttributesClass) {
		root.in("driverName").isRequired(qualifiedName, strings.ToLower(c.DriverName))
		root.in("parameters").need(len(c.Parameters) > 0)
		checkParameters(root.in("parameters"), c.Parameters)
		if old != nil {
			root.in("driverName").forbidIf(c.DriverName != old.DriverName, "updates to driverName are forbidden.")
			root.in("parameters").forbidIf(!equal(c.Parameters, old.Parameters), "updates to parameters are forbidden.")
		}
	},
	returnsDeleted: true,
}

var csiDriverRules = rules[storagev1.CSIDriver]{
	defaults: func(d *storagev1.CSIDriver) {
		fillPointer(&d.Spec.AttachRequired, true)
		fillPointer(&d.Spec.PodInfoOnMount, false)
		fillPointer(&d.Spec.StorageCapacity, false)
		fillPointer(&d.Spec.RequiresRepublish, false)
		fillPointer(&d.Spec.SELinuxMount, false)
		fillPointer(&d.Spec.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
		if len(d.Spec.VolumeLifecycleModes) == 0 {
			d.Spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
		}
	},
	// Unlike any other, its generation starts at 0.
	update: func(d, old *storagev1.CSIDriver) { d.Generation += int64(count(differ(&d.Spec, &old.Spec))) },
	check: func(root spot, d, old *storagev1.CSIDriver) {
		at := root.in("spec")
		oneOf(at.in("fsGroupPolicy"), *d.Spec.FSGroupPolicy, "File", "None", "ReadWriteOnceWithFSType")
		for i, request := range d.Spec.TokenRequests {
			betweenIfSet(at.in("tokenRequests").item(i).in("expirationSeconds"), request.ExpirationSeconds, 600, 1<<32)
		}
		for _, mode := range d.Spec.VolumeLifecycleModes {
			oneOf(at.in("volumeLifecycleModes"), mode, "Persistent", "Ephemeral")
		}
		if old != nil {
			at.in("attachedRequired").immutable(d.Spec.AttachRequired, old.Spec.AttachRequired)
			at.in("volumeLifecycleModes").immutable(d.Spec.VolumeLifecycleModes, old.Spec.VolumeLifecycleModes)
		}
	},
	needsVersion: true, returnsDeleted: true,
}

var volumeAttachmentRules = rules[storagev1.VolumeAttachment]{
	halves: split(func(a *storagev1.VolumeAttachment) (*storagev1.VolumeAttachmentSpec, *storagev1.VolumeAttachmentStatus) {
		return &a.Spec, &a.Status
	}),
	statusUpdate: keepMetadata[storagev1.VolumeAttachment],
	check: func(root spot, a, old *storagev1.VolumeAttachment) {
		at := root.in("spec")
		at.in("attacher").need(a.Spec.Attacher != "")
		at.in("nodeName").is(dnsSubdomain, a.Spec.NodeName)
		at.in("source").need(a.Spec.Source != storagev1.VolumeAttachmentSource{})
		if old != nil {
			at.immutable(a.Spec, old.Spec)
		}
	},
	needsVersion: true, returnsDeleted: true,
}

var csiNodeRules = rules[storagev1.CSINode]{
	check: func(root spot, n, _ *storagev1.CSINode) {
		for i, driver := range n.Spec.Drivers {
			at := root.in("spec", "drivers").item(i)
			checkDriverName(at.in("name"), driver.Name)
			at.in("nodeID").need(driver.NodeID != "")
			if repeats(n.Spec.Drivers, i, func(d *storagev1.CSINodeDriver) string { return d.Name }) {
				at.in("name").duplicate(driver.Name)
			}
		}
	},
	needsVersion: true, returnsDeleted: true,
}

var storageCapacityRules = rules[storagev1.CSIStorageCapacity]{
	check: func(root spot, c, _ *storagev1.CSIStorageCapacity) {
		root.in("nodeTopology").selector(c.NodeTopology)
		root.in("storageClassName").is(dnsSubdomain, c.StorageClassName)
		if c.Capacity != nil {
			checkQuantity(root.in("capacity"), corev1.ResourceStorage, *c.Capacity)
		}
	},
	needsVersion: true,
}
