package kinds

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkVolumes checks a pod's volumes, and returns the valid ones.
func checkVolumes(list spot, volumes []corev1.Volume) []*corev1.Volume {
	valid := make([]*corev1.Volume, 0, len(volumes))
	for i := range volumes {
		volume, at, before := &volumes[i], list.item(i), len(*list.errs)
		checkVolumeSource(at, &volume.VolumeSource)
		at.in("name").isRequired(dnsLabel, volume.Name)
		if slices.ContainsFunc(valid, func(v *corev1.Volume) bool { return v.Name == volume.Name }) {
			at.in("name").duplicate(volume.Name)
		}
		if len(*list.errs) == before {
			valid = append(valid, volume)
		}
	}
	return valid
}

func checkVolumeSource(volume spot, v *corev1.VolumeSource) {
	chosen := volume.firstChoice("volume type",
		choice{"emptyDir", v.EmptyDir != nil}, choice{"hostPath", v.HostPath != nil}, choice{"gitRepo", v.GitRepo != nil},
		choice{"gcePersistentDisk", v.GCEPersistentDisk != nil}, choice{"awsElasticBlockStore", v.AWSElasticBlockStore != nil},
		choice{"secret", v.Secret != nil}, choice{"nfs", v.NFS != nil}, choice{"iscsi", v.ISCSI != nil}, choice{"glusterfs", v.Glusterfs != nil},
		choice{"flocker", v.Flocker != nil}, choice{"persistentVolumeClaim", v.PersistentVolumeClaim != nil}, choice{"rbd", v.RBD != nil},
		choice{"cinder", v.Cinder != nil}, choice{"cephFS", v.CephFS != nil}, choice{"quobyte", v.Quobyte != nil},
		choice{"downwardAPI", v.DownwardAPI != nil}, choice{"fc", v.FC != nil}, choice{"flexVolume", v.FlexVolume != nil},
		choice{"configMap", v.ConfigMap != nil}, choice{"azureFile", v.AzureFile != nil}, choice{"vsphereVolume", v.VsphereVolume != nil},
		choice{"photonPersistentDisk", v.PhotonPersistentDisk != nil}, choice{"portworxVolume", v.PortworxVolume != nil},
		choice{"azureDisk", v.AzureDisk != nil}, choice{"storageos", v.StorageOS != nil}, choice{"projected", v.Projected != nil},
		choice{"scaleIO", v.ScaleIO != nil}, choice{"csi", v.CSI != nil}, choice{"ephemeral", v.Ephemeral != nil})
	switch at := volume.in(chosen); chosen {
	case "":
		volume.required("must specify a volume type")
	case "emptyDir":
		at.in("sizeLimit").forbidIf(v.EmptyDir.SizeLimit != nil && v.EmptyDir.SizeLimit.Sign() < 0, "SizeLimit field must be a valid resource quantity")
	case "hostPath":
		checkHostPath(at, v.HostPath)
	case "nfs":
		checkNFS(at, v.NFS)
	case "awsElasticBlockStore":
		at.in("volumeID").need(v.AWSElasticBlockStore.VolumeID != "")
	case "gcePersistentDisk":
		volume.in("persistentDisk", "pdName").need(v.GCEPersistentDisk.PDName != "")
	case "azureFile":
		at.in("secretName").need(v.AzureFile.SecretName != "")
		at.in("shareName").need(v.AzureFile.ShareName != "")
	case "cephFS":
		volume.in("cephfs", "monitors").need(len(v.CephFS.Monitors) > 0)
	case "persistentVolumeClaim":
		at.in("claimName").need(v.PersistentVolumeClaim.ClaimName != "")
	case "secret":
		at.in("secretName").need(v.Secret.SecretName != "")
		checkMode(at.in("defaultMode"), v.Secret.DefaultMode)
		checkKeyFiles(at, v.Secret.Items)
	case "configMap":
		at.in("name").need(v.ConfigMap.Name != "")
		checkMode(at.in("defaultMode"), v.ConfigMap.DefaultMode)
		checkKeyFiles(at, v.ConfigMap.Items)
	case "downwardAPI":
		checkMode(at.in("defaultMode"), v.DownwardAPI.DefaultMode)
		checkDownwardFiles(at, v.DownwardAPI.Items)
	case "projected":
		checkProjected(at, v.Projected)
	case "csi":
		checkDriverName(at.in("driver"), v.CSI.Driver)
		if ref := v.CSI.NodePublishSecretRef; ref != nil {
			at.in("nodePublishSecretRef", "name").need(ref.Name != "")
			at.in("name").isIfSet(dnsSubdomain, ref.Name)
		}
	case "ephemeral":
		if template, at := v.Ephemeral.VolumeClaimTemplate, at.in("volumeClaimTemplate"); at.need(template != nil) {
			checkEmbeddedMetadata(at.in("metadata"), &template.ObjectMeta)
			checkClaimSpec(at.in("spec"), &template.Spec)
		}
	}
}

// checkEmbeddedMetadata allows labels and annotations alone.
func checkEmbeddedMetadata(at spot, meta *metav1.ObjectMeta) {
	at.in("labels").labels(meta.Labels)
	at.in("annotations").annotations(meta.Annotations)
	for _, f := range []choice{{"name", meta.Name != ""}, {"generateName", meta.GenerateName != ""}, {"namespace", meta.Namespace != ""},
		{"finalizers", len(meta.Finalizers) > 0}, {"ownerReferences", len(meta.OwnerReferences) > 0}} {
		at.in(f.name).forbidIf(f.set, "cannot be set")
	}
}

func checkHostPath(at spot, source *corev1.HostPathVolumeSource) {
	if at.in("path").need(source.Path != "") {
		at.in("path").is(noBacksteps, source.Path)
		optionalOneOf(at.in("type"), source.Type, "", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket")
	}
}

func checkNFS(at spot, source *corev1.NFSVolumeSource) {
	at.in("server").need(source.Server != "")
	at.in("path").need(source.Path != "")
	if !path.IsAbs(source.Path) {
		at.in("path").invalid(source.Path, "must be an absolute path")
	}
}

func checkDriverName(at spot, name string) {
	at.maxLength(name, 63)
	at.need(name != "")
	at.is(dnsSubdomain, strings.ToLower(name))
}

func checkMode(at spot, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		at.invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func checkKeyFiles(source spot, files []corev1.KeyToPath) {
	for i, file := range files {
		at := source.in("items").item(i)
		at.in("key").need(file.Key != "")
		at.in("path").isRequired(projectedPath, file.Path)
		checkMode(at.in("mode"), file.Mode)
	}
}

func checkDownwardFiles(at spot, files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		at.in("path").isRequired(projectedPath, file.Path)
		checkMode(at.in("mode"), file.Mode)
		switch {
		case file.FieldRef != nil:
			checkFieldRef(at.in("fieldRef"), file.FieldRef, "metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid")
			if file.ResourceFieldRef != nil {
				at.invalid("resource", "fieldRef and resourceFieldRef can not be specified simultaneously")
			}
		case file.ResourceFieldRef == nil:
			at.required("one of fieldRef and resourceFieldRef is required")
		case at.in("resourceFieldRef", "containerName").need(file.ResourceFieldRef.ContainerName != ""):
			checkResourceRef(at.in("resourceFieldRef"), file.ResourceFieldRef)
		}
	}
}

func checkProjected(volume spot, projected *corev1.ProjectedVolumeSource) {
	checkMode(volume.in("defaultMode"), projected.DefaultMode)
	paths := make([]string, 0, 8)
	claim := func(path string) {
		if path != "" && slices.Contains(paths, path) {
			volume.invalid(path, "conflicting duplicate paths")
		}
		paths = append(paths, path)
	}
	keys := func(at spot, name string, files []corev1.KeyToPath) {
		at.in("name").need(name != "")
		checkKeyFiles(at, files)
		for _, file := range files {
			claim(file.Path)
		}
	}
	for i, source := range projected.Sources {
		at := volume.in("sources").item(i)
		if source.Secret != nil {
			keys(at.in("secret"), source.Secret.Name, source.Secret.Items)
		}
		if source.ConfigMap != nil {
			keys(at.in("configMap"), source.ConfigMap.Name, source.ConfigMap.Items)
		}
		if source.DownwardAPI != nil {
			checkDownwardFiles(at.in("downwardAPI"), source.DownwardAPI.Items)
			for _, file := range source.DownwardAPI.Items {
				claim(file.Path)
			}
		}
		if token := source.ServiceAccountToken; token != nil {
			betweenIfSet(at.in("serviceAccountToken", "expirationSeconds"), token.ExpirationSeconds, 600, 1<<32)
			volume.in("path").isRequired(projectedPath, token.Path)
		}
		at.forbidIf(count(source.Secret != nil, source.ConfigMap != nil, source.DownwardAPI != nil, source.ServiceAccountToken != nil) > 1,
			"may not specify more than 1 volume type per source")
	}
}
