package scenarios

import (
	"cmp"
	"encoding/json"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// MarshalJSON implements [json.Marshaler]. [Parse] reads the result.
func (s Scenario) MarshalJSON() ([]byte, error) {
	type plain Scenario
	s.Version = cmp.Or(s.Version, FormatVersion)
	return json.Marshal(plain(s))
}

// UnmarshalJSON implements [json.Unmarshaler]. Unlike [Parse] it does not validate, and reads no other file.
func (s *Scenario) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	read, _, err := newLoader(nil, "").scenario(data)
	if err == nil {
		*s = *read
	}
	return err
}

// YAML returns the scenario as a file that stands alone, in the short forms that a person would write.
func (s *Scenario) YAML() ([]byte, error) {
	root, err := yamlfile.Tree(s)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"controllers", "invariants", "checks"} {
		for _, item := range items(root, key) {
			shorten(item, "name")
		}
	}
	for _, object := range items(root, "objects") {
		orderManifest(object)
	}
	shortenSteps(items(root, "steps"))
	shortenSteps(items(root, "sameEndAs"))
	shortenSteps(items(root, "schedule"))
	return yamlfile.Write(root)
}

// items returns the items under a key, and has each written on its own line.
func items(n *yamlfile.Node, key string) []*yamlfile.Node {
	list := yamlfile.Lookup(n, key)
	if list == nil {
		return nil
	}
	yamlfile.Unfold(list)
	return list.Content
}

// shorten replaces a mapping that has only this key by its value.
func shorten(n *yamlfile.Node, key string) {
	if value := yamlfile.Lookup(n, key); value != nil && len(n.Content) == 2 {
		*n = *value
	}
}

func shortenSteps(steps []*yamlfile.Node) {
	for _, step := range steps {
		yamlfile.Unfold(step)
		for action, value := range yamlfile.Pairs(step) {
			switch action.Value {
			case "delete":
				shorten(value, "object")
			case "interleave":
				shortenSteps(items(value, "steps"))
			case "apply":
				for _, manifest := range value.Content {
					orderManifest(manifest)
				}
				if len(value.Content) == 1 {
					*value = *value.Content[0]
				}
			}
		}
		if len(step.Content) == 2 && step.Content[0].Value == "settle" {
			*step = *step.Content[0]
		}
	}
}

// orderManifest puts what identifies an object or a list item before the rest.
func orderManifest(n *yamlfile.Node) {
	yamlfile.Lead(n, "apiVersion", "kind", "metadata", "name", "namespace")
	for _, child := range n.Content {
		orderManifest(child)
	}
}
