package apiserver

import (
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// selection is the validated options of a list or a watch.
type selection struct {
	internalversion.ListOptions
	kind      *kinds.Kind
	namespace string
}

func (c *call) selection() (*selection, error) {
	asked := &c.req.List
	s := &selection{kind: c.kind, namespace: c.key.namespace, ListOptions: internalversion.ListOptions{
		Watch: c.req.Verb == Watch, AllowWatchBookmarks: asked.AllowWatchBookmarks, SendInitialEvents: asked.SendInitialEvents,
		ResourceVersion: asked.ResourceVersion, ResourceVersionMatch: asked.ResourceVersionMatch,
		Limit: asked.Limit, Continue: asked.Continue,
		LabelSelector: labels.Everything(), FieldSelector: fields.Everything(),
	}}
	var err error
	if asked.LabelSelector != "" {
		if s.LabelSelector, err = labels.Parse(asked.LabelSelector); err != nil {
			return nil, badRequest("%v", err)
		}
	}
	if asked.FieldSelector != "" {
		if s.FieldSelector, err = fields.ParseSelector(asked.FieldSelector); err != nil {
			return nil, badRequest("%v", err)
		}
	}
	const streamingLists = true
	internalversion.SetListOptionsDefaults(&s.ListOptions, streamingLists)
	if err := invalidOptions("ListOptions", validation.ValidateListOptions(&s.ListOptions, streamingLists)); err != nil {
		return nil, err
	}
	for _, requirement := range s.FieldSelector.Requirements() {
		if err := c.checkSelectable(requirement.Field); err != nil {
			return nil, err
		}
	}
	if c.req.Name != "" {
		s.FieldSelector = fields.AndSelectors(s.FieldSelector, fields.OneTermEqualSelector("metadata.name", c.req.Name))
	}
	return s, nil
}

func (c *call) checkSelectable(name string) error {
	ownFields := c.kind.Custom || len(c.kind.Fields) > 0
	switch {
	case name == "metadata.name", c.kind.Fields[name] != nil, name == "metadata.namespace" && (c.kind.Namespaced || !ownFields):
		return nil
	case ownFields:
		return badRequest("field label not supported: %s", name)
	}
	return badRequest(`%q is not a known field selector: only "metadata.name", "metadata.namespace"`, name)
}

func (s *selection) selectsAll() bool { return s.LabelSelector.Empty() && s.FieldSelector.Empty() }

// matches judges an object in the selection's version.
func (s *selection) matches(obj kinds.Object) bool {
	return (s.LabelSelector.Empty() || s.LabelSelector.Matches(labelsOf(obj))) && s.kind.Matches(obj, s.FieldSelector)
}

// labelsOf reads labels in place, where an unstructured object's GetLabels would copy them.
func labelsOf(obj kinds.Object) labels.Labels {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		metadata, _ := custom.Object["metadata"].(map[string]any)
		found, _ := metadata["labels"].(map[string]any)
		return customLabels(found)
	}
	return labels.Set(obj.GetLabels())
}

type customLabels map[string]any

func (l customLabels) Lookup(label string) (string, bool) {
	value, ok := l[label].(string)
	return value, ok
}

func (l customLabels) Has(label string) bool { return l[label] != nil }

func (l customLabels) Get(label string) string {
	value, _ := l.Lookup(label)
	return value
}

// candidates returns, in order, the fewest entries that hold all the matches. They may be of other namespaces.
func (s *selection) candidates(t *table) []*entry {
	if name, ok := s.FieldSelector.RequiresExactMatch("metadata.name"); ok && (s.namespace != "" || !s.kind.Namespaced) {
		if e := t.entries[objectKey{s.namespace, name}]; e != nil {
			return []*entry{e}
		}
		return nil
	}
	if node, _ := s.FieldSelector.RequiresExactMatch("spec.nodeName"); node != "" && s.kind.Resource == pods {
		return t.byTag[node].sorted()
	}
	if namespace, _ := s.FieldSelector.RequiresExactMatch("metadata.namespace"); s.namespace == "" {
		return t.in(namespace)
	}
	return t.in(s.namespace)
}

func (s *selection) covers(namespace string) bool {
	return s.namespace == "" || s.namespace == namespace
}
