package container

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SecretMount is a folder that the kubelet keeps up to date. An operator may write its own certificate to the Secret,
// and wait to see it there.
type SecretMount struct {
	Folder, Name string
	items        []corev1.KeyToPath
}

// secretMounts leaves out a subPath, which is never refreshed, and a folder in which the scenario gives files of its own.
func (p pod) secretMounts(own map[string]string) (all []SecretMount) {
	for _, mount := range p.container.VolumeMounts {
		for _, volume := range p.Spec.Volumes {
			if volume.Name != mount.Name || volume.Secret == nil || mount.SubPath != "" {
				continue
			}
			m := SecretMount{path.Join("/", mount.MountPath), volume.Secret.SecretName, volume.Secret.Items}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(own)), m.Holds) {
				all = append(all, m)
			}
		}
	}
	return all
}

// Holds reports whether a path is the folder, or is in it.
func (m SecretMount) Holds(name string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", m.Folder+"/")
}

// Files returns what the folder holds of a Secret, by absolute path. An empty one leaves it as it is.
func (m SecretMount) Files(secret *corev1.Secret) map[string]string {
	data, files := map[string]string{}, map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	if !isEmpty(data) {
		for name, text := range selected(data, m.items) {
			files[path.Join(m.Folder, name)] = text
		}
	}
	return files
}
