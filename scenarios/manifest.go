package scenarios

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// MarshalJSON implements [json.Marshaler].
func (m Manifest) MarshalJSON() ([]byte, error) { return json.Marshal(m.Fields) }

// UnmarshalJSON implements [json.Unmarshaler].
func (m *Manifest) UnmarshalJSON(data []byte) error { return utiljson.Unmarshal(data, &m.Fields) }

// String gives the name that kubectl would take, such as "node/a".
func (m Manifest) String() string {
	kind, _ := m.Fields["kind"].(string)
	metadata, _ := m.Fields["metadata"].(Fields)
	name, _ := metadata["name"].(string)
	if prefix, ok := metadata["generateName"].(string); ok && name == "" {
		name = prefix + "*"
	}
	return strings.ToLower(kind) + "/" + name
}

func (m Manifest) validate() error {
	for _, key := range []string{"apiVersion", "kind"} {
		if text, _ := m.Fields[key].(string); text == "" {
			return fmt.Errorf("an object needs %s; write a whole manifest, or {file: PATH}", key)
		}
	}
	metadata, _ := m.Fields["metadata"].(Fields)
	for _, key := range []string{"name", "generateName", "namespace"} {
		if _, ok := metadata[key].(string); !ok && metadata[key] != nil {
			return fmt.Errorf("metadata.%s must be text, but unquoted it reads as %v; put it in quotes", key, metadata[key])
		}
	}
	if metadata != nil && metadata["name"] == nil && metadata["generateName"] == nil || m.Fields["metadata"] == nil {
		return errors.New("an object needs metadata.name")
	}
	return nil
}

func (l *loader) manifestFile(data []byte) ([]Manifest, error) {
	var manifests []Manifest
	for document, err := range l.Documents(data) {
		if err == nil {
			manifests, err = l.appendManifests(manifests, document)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, manifest := range manifests {
		if err := manifest.validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.At, err)
		}
	}
	return manifests, nil
}

// appendManifests reads a manifest, a List, an entry that names files, or a list of those.
func (l *loader) appendManifests(manifests []Manifest, n *yamlfile.Node) ([]Manifest, error) {
	kind, items := yamlfile.Lookup(n, "kind"), yamlfile.Lookup(n, "items")
	switch {
	case yamlfile.IsList(n):
		for _, item := range n.Content {
			var err error
			if manifests, err = l.appendManifests(manifests, item); err != nil {
				return nil, err
			}
		}
		return manifests, nil
	case !yamlfile.IsMapping(n):
		return nil, l.Errorf(n, "expected a Kubernetes object or {file: PATH}, not %s", yamlfile.Describe(n))
	case kind == nil && l.files != nil && (yamlfile.Lookup(n, "file") != nil || yamlfile.Lookup(n, "kustomize") != nil):
		found, err := l.entry(n)
		return append(manifests, found...), err
	case kind != nil && items != nil && strings.HasSuffix(kind.Value, "List") && yamlfile.Lookup(yamlfile.Lookup(n, "metadata"), "name") == nil:
		return l.appendItems(manifests, n, strings.TrimSuffix(kind.Value, "List"), items)
	}
	fields, err := l.Object(n)
	if err != nil {
		return nil, err
	}
	return append(manifests, Manifest{Fields: fields.(Fields), At: l.at(n)}), nil
}

// appendItems reads a List. The items of a PodList or the like, as the API returns it, have no kind of their own.
func (l *loader) appendItems(manifests []Manifest, list *yamlfile.Node, kind string, items *yamlfile.Node) ([]Manifest, error) {
	if yamlfile.IsNull(items) {
		return manifests, nil
	}
	all, err := l.appendManifests(manifests, items)
	if version := yamlfile.Lookup(list, "apiVersion"); err == nil && version != nil && kind != "" {
		for _, item := range all[len(manifests):] {
			if item.Fields["kind"] == nil {
				item.Fields["apiVersion"], item.Fields["kind"] = version.Value, kind
			}
		}
	}
	return all, err
}
