package container

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// files returns what the container's mounts hold. A volume of any other type is an empty folder.
func (p pod) files() (map[string]string, error) {
	files := map[string]string{}
	for _, mount := range p.container.VolumeMounts {
		i := slices.IndexFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i < 0 {
			return nil, fmt.Errorf("it mounts the volume %s, which it does not have", mount.Name)
		}
		content, err := p.volume(p.Spec.Volumes[i].VolumeSource)
		if err != nil {
			return nil, fmt.Errorf("the volume %s: %w", mount.Name, err)
		}
		at := path.Join("/", mount.MountPath)
		if text, isFile := content[mount.SubPath]; isFile {
			files[at] = text
			continue
		}
		files[at+"/"] = ""
		folder := strings.TrimSuffix(path.Join("/", mount.SubPath), "/") + "/"
		for name, text := range content {
			if inside, ok := strings.CutPrefix(path.Join("/", name), folder); ok {
				files[path.Join(at, inside)] = text
			}
		}
	}
	return files, nil
}

func (p pod) volume(source corev1.VolumeSource) (map[string]string, error) {
	var parts []corev1.VolumeProjection
	switch {
	case source.Projected != nil:
		parts = source.Projected.Sources
	case source.ConfigMap != nil:
		v := source.ConfigMap
		parts = append(parts, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional}})
	case source.Secret != nil:
		v := source.Secret
		parts = append(parts, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional}})
	case source.DownwardAPI != nil:
		parts = append(parts, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: source.DownwardAPI.Items}})
	}
	content := map[string]string{}
	for _, part := range parts {
		more, err := p.project(part)
		if err != nil {
			return nil, err
		}
		maps.Copy(content, more)
	}
	return content, nil
}

func (p pod) project(part corev1.VolumeProjection) (map[string]string, error) {
	content := map[string]string{}
	switch {
	case part.ConfigMap != nil:
		data, err := p.data("ConfigMap", part.ConfigMap.Name)
		return selected(data, part.ConfigMap.Items), err
	case part.Secret != nil:
		data, err := p.data("Secret", part.Secret.Name)
		// Something in a real cluster would fill it, and nearly always with the certificate of a server.
		if isEmpty(data) && (data != nil || !ptr.Deref(part.Secret.Optional, false)) {
			data = Certificate()
		}
		return selected(data, part.Secret.Items), err
	case part.ServiceAccountToken != nil:
		content[part.ServiceAccountToken.Path] = Token
	case part.DownwardAPI != nil:
		for _, item := range part.DownwardAPI.Items {
			content[item.Path], _, _ = p.valueFrom(&corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef})
		}
	}
	return content, nil
}

func isEmpty(data map[string]string) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(data)), func(value string) bool { return value != "" })
}

func selected(data map[string]string, items []corev1.KeyToPath) map[string]string {
	if len(items) == 0 {
		return data
	}
	chosen := map[string]string{}
	for _, item := range items {
		if text, found := data[item.Key]; found {
			chosen[item.Path] = text
		}
	}
	return chosen
}
