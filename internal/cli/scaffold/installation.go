package scaffold

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/kustomize"
	"github.com/reconsim/reconsim/internal/text/words"
)

// maxInstallations bounds the candidates that are read, since each may be megabytes of CRDs.
const maxInstallations = 40

var bindingKinds = []string{"ClusterRoleBinding", "RoleBinding"}

// givenInstallation reads what --manifests names.
func (s *setup) givenInstallation() (sources []*source, err error) {
	for _, given := range s.Manifests {
		path, err := s.own("--manifests", given)
		if err != nil {
			return nil, err
		}
		key := "file"
		if kustomize.IsFile(given) {
			path = filepath.Dir(path)
		}
		switch info, err := os.Stat(given); {
		case err != nil:
			return nil, err
		case kustomize.File(s.shown(path)) != "":
			key = "kustomize"
		case s.exists(filepath.Join(path, "Chart.yaml")):
			return nil, fmt.Errorf("--manifests: %s is a Helm chart. %s", given, renderChart(given))
		case info.IsDir() && !hasFolders(given):
		case info.IsDir(): // as "helm template --output-dir" writes
			path = filepath.Join(path, "**", "*.y*ml")
		case !info.Mode().IsRegular() || strings.HasPrefix(given, "/dev/"):
			return nil, fmt.Errorf("--manifests: the scenario will refer to %s, so save it as a file", given)
		}
		src, err := s.read(key, path)
		if err != nil {
			return nil, fmt.Errorf("--manifests: %w", err)
		}
		sources = append(sources, src)
	}
	return sources, nil
}

func hasFolders(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, os.DirEntry.IsDir)
}

func renderChart(chart string) string {
	name := filepath.Base(chart)
	return fmt.Sprintf("Render it, and name the result:\n  helm template %s ./%s --include-crds > %s.yaml\n  simrun init --manifests %[3]s.yaml",
		name, filepath.Clean(chart), name)
}

// findInstallation returns the likeliest kustomization, file or folder with a Deployment whose account has a binding.
// It returns nothing for a project that does not say how it is deployed.
func (s *setup) findInstallation(found survey) ([]*source, error) {
	candidates := installationCandidates(found)
	paths := slices.Sorted(maps.Keys(candidates))
	slices.SortStableFunc(paths, compareLikelihood)
	for _, path := range paths[:min(len(paths), maxInstallations)] {
		src, err := s.read(candidates[path], path)
		if err != nil {
			// To go on to some variant would hide that the usual one is broken.
			if filepath.Base(path) == "default" && distance(path) == 0 {
				return nil, fmt.Errorf("%w\nMend %s, or name what installs the operator with --manifests", err, s.shown(path))
			}
			if distance(path) == 0 {
				s.say("passed over %s: %s", s.shown(path), words.Shorten(err.Error(), 200))
			}
			continue
		}
		sources := []*source{src}
		if slices.ContainsFunc(workloadsOf(sources), func(w *workload) bool {
			// Examples and tests install other people's operators too.
			return w.isBound && (distance(path) < 2 || w.isNamedAfter(s.projectName()))
		}) {
			return sources, nil
		}
	}
	if len(found.charts) > 0 && !mentions(found.charts[0], testWords...) {
		chart := best(found.charts, func(chart string) int { return points(1, filepath.Base(chart) == s.projectName()) })[0]
		return nil, fmt.Errorf("found only a Helm chart to install the operator. %s", renderChart(s.shown(chart)))
	}
	return nil, nil
}

// installationCandidates gives, for each path that may install something, the key of the entry that reads it.
func installationCandidates(found survey) map[string]string {
	candidates, folders := map[string]string{}, map[string]yamlFile{}
	for _, file := range found.files {
		if file.has(workloadKind) && file.has(bindingKinds...) {
			candidates[file.path] = "file"
		} else {
			dir := filepath.Dir(file.path)
			folders[dir] = yamlFile{dir, append(folders[dir].kinds, file.kinds...)}
		}
	}
	for dir, all := range folders {
		if all.has(workloadKind) && all.has(bindingKinds...) {
			candidates[dir] = "file"
		}
	}
	for _, dir := range found.kustomizations {
		candidates[dir] = "kustomize"
	}
	return candidates
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

func (s *setup) projectName() string {
	return path.Base(majorVersion.ReplaceAllString(s.module.Module.Path, ""))
}
