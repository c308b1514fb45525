package scaffold

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/scenarios"
)

const (
	crdDir      = "config/crd/bases"
	sampleDir   = "config/samples"
	webhookFile = "config/webhook/manifests.yaml"
)

// manifests is what the project's config folder holds.
type manifests struct {
	// Files are loaded before the controllers start.
	Files     []string
	Samples   []sample
	resources map[schema.GroupKind]string
}

type sample struct {
	// Object and Namespace name it as kubectl does.
	Object, Namespace string
	File              string
	// Inline is the sample as JSON, if its file cannot be applied as it is.
	Inline string
}

var listedCRD = regexp.MustCompile(`(?m)^\s*- bases/(\S+)`)

// generateMissing makes the manifests that "kubebuilder create" leaves to "make manifests".
// That target is not run, since it also rewrites files that exist.
func (p *project) generateMissing(ctx context.Context) error {
	var missing []string
	kustomization, _ := os.ReadFile(filepath.Join(p.Dir, path.Dir(crdDir), "kustomization.yaml"))
	for _, match := range listedCRD.FindAllStringSubmatch(string(kustomization), -1) {
		missing = append(missing, path.Join(crdDir, path.Base(match[1])))
	}
	if len(p.Webhooks) > 0 {
		missing = append(missing, webhookFile)
	}
	if missing = slices.DeleteFunc(missing, p.exists); len(missing) == 0 {
		return nil
	}
	generated, err := os.MkdirTemp("", "simrun-init-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(generated)
	if !p.exists("bin/controller-gen") {
		_, err = p.run(ctx, "make", "controller-gen")
	}
	if err == nil {
		_, err = p.run(ctx, "bin/controller-gen", "crd", "webhook", "paths=./...", fmt.Sprintf("output:dir=%q", generated))
	}
	if err != nil {
		return fmt.Errorf("%s is not generated yet; run \"make manifests\" first. Generating it here failed: %w", missing[0], err)
	}
	for _, name := range missing {
		// A project whose only webhooks convert has no webhook manifest.
		if data, err := os.ReadFile(filepath.Join(generated, path.Base(name))); err == nil {
			if err := p.create(name, data); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *project) readManifests() error {
	p.resources = map[schema.GroupKind]string{}
	err := p.eachFile(crdDir, func(_ string, crds []*unstructured.Unstructured) error {
		for _, crd := range crds {
			group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
			p.resources[schema.GroupKind{Group: group, Kind: kind}] = crd.GetName()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(p.resources) > 0 {
		p.Files = append(p.Files, crdDir+"/*.yaml")
	}
	if len(p.Webhooks) > 0 && p.exists(webhookFile) {
		p.Files = append(p.Files, webhookFile)
	}
	return p.eachFile(sampleDir, p.addSamples)
}

func (p *project) addSamples(file string, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		resource, isOurs := p.resources[object.GroupVersionKind().GroupKind()]
		s := sample{Object: resource + "/" + object.GetName(), Namespace: object.GetNamespace(), File: file}
		// Each version of a kind comes with a sample of the same name.
		if !isOurs || object.GetName() == "" || slices.ContainsFunc(p.Samples, func(other sample) bool { return other.Object == s.Object }) {
			continue
		}
		// A new sample's spec holds only a comment, which a real server refuses too.
		if spec, present := object.Object["spec"]; present && spec == nil {
			object.Object["spec"] = map[string]any{}
			object.SetLabels(nil)
			inline, err := json.Marshal(object.Object)
			if err != nil {
				return err
			}
			s.Inline = string(inline)
		}
		p.Samples = append(p.Samples, s)
	}
	return nil
}

// Namespaces lists those that the samples need, beyond the default one.
func (m manifests) Namespaces() (names []string) {
	for _, s := range m.Samples {
		if s.Namespace != "" && s.Namespace != "default" && !slices.Contains(names, s.Namespace) {
			names = append(names, s.Namespace)
		}
	}
	return names
}

func (p *project) eachFile(dir string, visit func(file string, objects []*unstructured.Unstructured) error) error {
	root := os.DirFS(p.Dir)
	files, err := fs.Glob(root, dir+"/*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasPrefix(path.Base(file), "kustomiz") {
			continue
		}
		data, err := fs.ReadFile(root, file)
		if err != nil {
			return err
		}
		parsed, err := scenarios.ParseManifests(data, file)
		if err != nil {
			return err
		}
		var objects []*unstructured.Unstructured
		for _, manifest := range parsed {
			objects = append(objects, &unstructured.Unstructured{Object: manifest.Fields})
		}
		if err := visit(file, objects); err != nil {
			return err
		}
	}
	return nil
}
