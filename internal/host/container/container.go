// Package container works out what a kubelet would give a program: its arguments, environment and files.
package container

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// Container is what one program starts with.
type Container struct {
	Namespace, Hostname string
	// Args leaves out the program's own name.
	Args []string
	Env  map[string]string
	// Files holds text by absolute path. A path that ends in a slash is a folder.
	Files map[string]string
	// Secrets are the mounts that follow the cluster.
	Secrets []SecretMount
}

// Of returns a controller's container: that of its Deployment among the objects, if it names one, and its own additions.
func Of(spec scenarios.Controller, objects []scenarios.Manifest) (Container, error) {
	namespace, _ := splitName(cmp.Or(spec.Deployment, spec.ServiceAccount))
	c := Container{Namespace: namespace, Hostname: spec.Name, Env: map[string]string{}, Files: map[string]string{}}
	if spec.Deployment != "" {
		if err := c.deploy(spec, objects); err != nil {
			return c, fmt.Errorf("deployment %s: %w", spec.Deployment, err)
		}
	}
	c.Args = append(c.Args, spec.Args...)
	maps.Copy(c.Env, spec.Env)
	maps.Copy(c.Files, spec.Files)
	return c, nil
}

// splitName reads NAMESPACE/NAME, or a name in the default namespace.
func splitName(text string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return namespace, name
	}
	return metav1.NamespaceDefault, text
}

// pod is a Deployment's pod, with the objects that it may refer to.
type pod struct {
	corev1.PodTemplateSpec
	container corev1.Container
	objects   []scenarios.Manifest
}

func (c *Container) deploy(spec scenarios.Controller, objects []scenarios.Manifest) error {
	namespace, name := splitName(spec.Deployment)
	var deployment appsv1.Deployment
	if found, err := find(objects, "Deployment", namespace, name, &deployment); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("it is not among the objects; %s", suggestDeployment(spec.Deployment, objects))
	}
	p := pod{PodTemplateSpec: deployment.Spec.Template, objects: objects}
	p.Namespace, p.Name, c.Hostname = namespace, name+"-0", name+"-0"
	var err error
	if p.container, err = choose(p.PodTemplateSpec, spec.Container, name); err != nil {
		return err
	}
	if c.Env, err = p.environment(spec.Env); err != nil {
		return err
	}
	command := p.container.Command
	for _, arg := range slices.Concat(command[min(1, len(command)):], p.container.Args) {
		c.Args = append(c.Args, expand(arg, c.Env))
	}
	c.Secrets = p.secretMounts(spec.Files)
	c.Files, err = p.files()
	return err
}

func nameOf(manifest scenarios.Manifest) (namespace, name string) {
	metadata, _ := manifest.Fields["metadata"].(scenarios.Fields)
	namespace, _ = metadata["namespace"].(string)
	name, _ = metadata["name"].(string)
	return cmp.Or(namespace, metav1.NamespaceDefault), name
}

func find(objects []scenarios.Manifest, kind, namespace, name string, into runtime.Object) (found bool, err error) {
	for _, manifest := range objects {
		if manifest.Fields["kind"] != kind {
			continue
		}
		if ownNamespace, ownName := nameOf(manifest); ownNamespace == namespace && ownName == name {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Fields, into); err != nil {
				return false, fmt.Errorf("%s: %w", manifest, err)
			}
			return true, nil
		}
	}
	return false, nil
}

func suggestDeployment(wanted string, objects []scenarios.Manifest) string {
	var names []string
	for _, manifest := range objects {
		if namespace, name := nameOf(manifest); manifest.Fields["kind"] == "Deployment" {
			names = append(names, namespace+"/"+name)
		}
	}
	if len(names) == 0 {
		return "add its manifest"
	}
	return words.Suggest(wanted, names)
}

// choose returns the container of that name or, with none, the one that kubectl or a person would take.
func choose(template corev1.PodTemplateSpec, wanted, deployment string) (corev1.Container, error) {
	var names []string
	for _, container := range template.Spec.Containers {
		names = append(names, container.Name)
	}
	if len(names) == 0 {
		return corev1.Container{}, errors.New("it has no containers")
	}
	if wanted != "" && !slices.Contains(names, wanted) {
		return corev1.Container{}, fmt.Errorf("it has no container %q; %s", wanted, words.Suggest(wanted, names))
	}
	for _, name := range []string{wanted, template.Annotations["kubectl.kubernetes.io/default-container"], "manager", deployment} {
		if i := slices.Index(names, name); i >= 0 {
			return template.Spec.Containers[i], nil
		}
	}
	return template.Spec.Containers[0], nil
}

// data returns the entries of a ConfigMap or a Secret, or nil if it is not among the objects.
func (p pod) data(kind, name string) (map[string]string, error) {
	var text map[string]string
	var binary map[string][]byte
	var found bool
	var err error
	if kind == "Secret" {
		var secret corev1.Secret
		found, err = find(p.objects, kind, p.Namespace, name, &secret)
		text, binary = secret.StringData, secret.Data
	} else {
		var configMap corev1.ConfigMap
		found, err = find(p.objects, kind, p.Namespace, name, &configMap)
		text, binary = configMap.Data, configMap.BinaryData
	}
	if !found {
		return nil, err
	}
	all := map[string]string{}
	for key, value := range binary {
		all[key] = string(value)
	}
	maps.Copy(all, text)
	return all, nil
}
