package scaffold

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/cli/project"
)

const crdKind = "CustomResourceDefinition"

func definedBy(crd object) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

func isCurrent(crd object) bool { return crd.GetAPIVersion() == "apiextensions.k8s.io/v1" }

// findCRDs returns the likeliest folder of CRDs, for an installation that leaves them out.
// If it has roles, they must speak of those kinds.
func (s *setup) findCRDs(found survey, installation []*source) []*source {
	var groups []string
	for _, role := range typed[rbacv1.Role](installation, "Role", "ClusterRole") {
		for _, rule := range role.Rules {
			groups = append(groups, rule.APIGroups...)
		}
	}
	isOurs := func(crd object) bool {
		return isCurrent(crd) && definedBy(crd).Kind != "" && // A patch for a CRD names no kind.
			(groups == nil || slices.Contains(groups, rbacv1.APIGroupAll) || slices.Contains(groups, definedBy(crd).Group))
	}
	var sources []*source
	for _, file := range found.files {
		if !file.hasOnly(crdKind) || mentions(file.path, testWords...) || sources != nil && filepath.Dir(file.path) != filepath.Dir(sources[0].Path) {
			continue
		}
		if src, err := s.read("file", file.path); err == nil && isOurs(src.objects[0]) && !defines(sources, definedBy(src.objects[0])) {
			sources = append(sources, src)
		}
	}
	if sources == nil {
		return nil
	}
	// The folder is better than its files, since it takes in the CRDs that are added later.
	if whole, err := s.read("file", filepath.Dir(sources[0].Path)); err == nil && len(whole.objects) == len(objectsOf(sources)) {
		return []*source{whole}
	}
	return sources
}

func defines(sources []*source, kind schema.GroupKind) bool {
	return slices.ContainsFunc(objectsOf(sources, crdKind), func(crd object) bool { return definedBy(crd) == kind })
}

// noMatch has the text of apimachinery's NoKindMatchError, quoted or not, and what the host says of a cache that cannot sync.
var noMatch = regexp.MustCompile(`no matches for kind \\*"(\w+)\\*" in (?:version|group) \\*"([\w.-]+)|(\w+)\.([\w.-]+) \(its CRD is not`)

// missingKinds returns the kinds that a report says the operator could not find.
func missingKinds(report string) (kinds []schema.GroupKind) {
	for _, match := range noMatch.FindAllStringSubmatch(report, -1) {
		if kind := (schema.GroupKind{Group: match[2] + match[4], Kind: match[1] + match[3]}); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// borrowCRD looks for someone else's CRD: in the repository, where tests often keep a copy, and then in the Go
// modules that the project requires. It returns nil if there is none.
func (s *setup) borrowCRD(ctx context.Context, kind schema.GroupKind) *source {
	search := func(root string, found survey) *source {
		for _, file := range found.files {
			if !file.has(crdKind) || !project.FileHas(s.shown(filepath.Join(root, file.path)), "kind: "+kind.Kind) {
				continue
			}
			src, err := s.read("file", filepath.Join(root, file.path))
			if err != nil || !defines([]*source{src}, kind) || !isCurrent(objectsOf([]*source{src}, crdKind)[0]) {
				continue
			}
			for _, o := range slices.Clone(src.objects) {
				if o.GetKind() != crdKind {
					src.leaveOut(o.GetKind())
				} else if defines(s.starter.sources, definedBy(o)) {
					src.leaveOut(nameOf(o))
				}
			}
			if src.Path = file.path; len(src.objects) > 0 {
				return src
			}
		}
		return nil
	}
	if src := search(".", s.starter.survey); src != nil {
		return src
	}
	listed, _ := s.run(ctx, "go", "list", "-m", "-f", "{{if not (or .Main .Indirect)}}{{.Path}} {{.Dir}}{{end}}", "all")
	for line := range strings.Lines(string(listed)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if dir == "" || module == modulePath {
			continue
		}
		if src := search(relative(s.Dir, dir), surveyOf(dir, ".")); src != nil {
			src.Module = module
			return src
		}
	}
	return nil
}
