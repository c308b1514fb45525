package container

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// environment returns the container's variables. Those in given stand, also where others refer to them.
func (p pod) environment(given map[string]string) (map[string]string, error) {
	env := map[string]string{}
	for _, source := range p.container.EnvFrom {
		var data map[string]string
		var err error
		if ref := source.ConfigMapRef; ref != nil {
			data, err = p.data("ConfigMap", ref.Name)
		} else if ref := source.SecretRef; ref != nil {
			data, err = p.data("Secret", ref.Name)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = value
		}
	}
	maps.Copy(env, given)
	for _, variable := range p.container.Env {
		if _, stands := given[variable.Name]; stands {
			continue
		}
		value, isSet, err := expand(variable.Value, env), true, error(nil)
		if variable.ValueFrom != nil {
			value, isSet, err = p.valueFrom(variable.ValueFrom)
		}
		if err != nil {
			return nil, fmt.Errorf("the variable %s: %w", variable.Name, err)
		}
		if isSet {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (p pod) valueFrom(source *corev1.EnvVarSource) (value string, isSet bool, err error) {
	switch {
	case source.FieldRef != nil:
		return p.field(source.FieldRef.FieldPath), true, nil
	case source.ResourceFieldRef != nil:
		return p.resource(source.ResourceFieldRef), true, nil
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		return p.entry("ConfigMap", ref.Name, ref.Key, ref.Optional)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		return p.entry("Secret", ref.Name, ref.Key, ref.Optional)
	}
	return "", false, nil
}

func (p pod) entry(kind, name, key string, optional *bool) (value string, isSet bool, err error) {
	data, err := p.data(kind, name)
	if value, isSet = data[key]; err == nil && !isSet && !ptr.Deref(optional, false) {
		err = fmt.Errorf("no %s %s/%s with the key %s is among the objects; add it, or set the variable with env",
			kind, p.Namespace, name, key)
	}
	return value, isSet, err
}

// field answers the downward API.
func (p pod) field(path string) string {
	switch name, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['"); name {
	case "metadata.name":
		return p.Name
	case "metadata.namespace":
		return p.Namespace
	case "metadata.uid":
		return "00000000-0000-4000-8000-000000000000"
	case "metadata.labels":
		return p.Labels[key]
	case "metadata.annotations":
		return p.Annotations[key]
	case "spec.serviceAccountName":
		return cmp.Or(p.Spec.ServiceAccountName, "default")
	case "spec.nodeName":
		return cmp.Or(p.Spec.NodeName, "node")
	}
	return "10.127.0.1" // What remains is the pod's and the host's addresses.
}

// resource gives a request or a limit in units of the divisor, rounded up.
func (p pod) resource(ref *corev1.ResourceFieldSelector) string {
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount := p.container.Resources.Requests[corev1.ResourceName(name)]
	if list == "limits" {
		if amount = p.container.Resources.Limits[corev1.ResourceName(name)]; amount.IsZero() { // It is then the node's.
			amount = resource.MustParse(map[bool]string{true: "4", false: "16Gi"}[name == "cpu"])
		}
	}
	divisor := cmp.Or(ref.Divisor.MilliValue(), 1000)
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) as a kubelet does: an unknown name stays, and $$ stands for $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		if value, known := env[found[2:len(found)-1]]; known {
			return value
		}
		return found
	})
}
