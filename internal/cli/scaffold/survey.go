package scaffold

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/kustomize"
)

// maxFileSize is well over the largest bundle of CRDs.
const maxFileSize = 32 << 20

// survey lists a repository's manifests. Only the lines that name a kind are read, since most files are of no use.
type survey struct {
	files []yamlFile
	// kustomizations and charts are folders.
	kustomizations, charts []string
}

type yamlFile struct {
	path  string
	kinds []string
}

func (f yamlFile) has(kinds ...string) bool {
	return slices.ContainsFunc(f.kinds, func(kind string) bool { return slices.Contains(kinds, kind) })
}

func (f yamlFile) hasOnly(kinds ...string) bool {
	return !slices.ContainsFunc(f.kinds, func(kind string) bool { return !slices.Contains(kinds, kind) })
}

var kindLine = regexp.MustCompile(`^kind: *["']?(\w+)`)

// surveyOf looks under root. That and the paths that it returns are relative to dir, and the likeliest come first.
func surveyOf(dir, root string) (found survey) {
	start := filepath.Join(dir, root)
	if info, err := os.Stat(start); err == nil && info.IsDir() {
		start += string(filepath.Separator) // This makes the walk enter a link.
	}
	_ = filepath.WalkDir(start, func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // What cannot be read is not the project's way in.
		}
		path, name := relative(dir, full), entry.Name()
		switch {
		case entry.IsDir():
			isTemplates := name == "templates" && slices.Contains(found.charts, filepath.Dir(path))
			isForeign := name[0] == '.' || slices.Contains([]string{"vendor", "node_modules", "bin", "reconsim-failures"}, name)
			if full != start && (isTemplates || isForeign) {
				return filepath.SkipDir
			}
		case name == "Chart.yaml":
			found.charts = append(found.charts, filepath.Dir(path))
		case kustomize.IsFile(name):
			found.kustomizations = append(found.kustomizations, filepath.Dir(path))
		case strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml"):
			if kinds := kindsIn(full); kinds != nil {
				found.files = append(found.files, yamlFile{path, kinds})
			}
		}
		return nil
	})
	slices.SortStableFunc(found.files, func(a, b yamlFile) int { return compareLikelihood(a.path, b.path) })
	slices.SortStableFunc(found.charts, compareLikelihood)
	return found
}

func relative(dir, path string) string {
	dir, _ = filepath.Abs(dir)
	path, _ = filepath.Abs(path)
	inside, _ := filepath.Rel(dir, path)
	return inside
}

func kindsIn(path string) (kinds []string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimPrefix(line, "\ufeff"); strings.HasPrefix(line, "kind:") {
			if match := kindLine.FindStringSubmatch(line); match != nil {
				kinds = append(kinds, strings.Clone(match[1]))
			}
		}
	}
	return kinds
}

// repositoryOf returns the root of the git repository that holds dir, relative to dir. A module's manifests may be beside it.
func repositoryOf(dir string) string {
	absolute, _ := filepath.Abs(dir)
	for up := range strings.Count(absolute, string(filepath.Separator)) {
		root := filepath.Clean(strings.Repeat("../", up))
		if _, err := os.Stat(filepath.Join(dir, root, ".git")); err == nil {
			return root
		}
	}
	return "."
}

var (
	// testWords in a path mark what serves a project's development, and docWords what it shows to its users.
	testWords = []string{"test", "tests", "testdata", "testing", "e2e", "hack", "tools", "scripts", "ci", "dev", "benchmark", "fixtures", "experimental"}
	docWords  = []string{"example", "examples", "sample", "samples", "doc", "docs", "documentation", "site", "website", "contrib", "releases"}
	// variantWords mark an installation for some other kind of cluster.
	variantWords = []string{"olm", "openshift", "overlays", "alpha"}
)

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("/-_.:@", r) })
}

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(wordsOf(text), func(word string) bool { return slices.Contains(words, word) })
}

// distance says how far a path is from what the project ships. It is 0 for the usual places.
func distance(path string) int {
	return points(8, !filepath.IsLocal(path)) + points(4, mentions(path, testWords...)) +
		points(2, mentions(path, docWords...)) + points(1, mentions(path, variantWords...))
}

func points(n int, holds bool) int {
	if holds {
		return n
	}
	return 0
}

// compareLikelihood puts first the path that is more likely to be the project's usual one.
func compareLikelihood(a, b string) int {
	isDefault := func(path string) int { return points(1, filepath.Base(path) == "default") }
	return cmp.Or(distance(a)-distance(b), isDefault(b)-isDefault(a), strings.Count(a, "/")-strings.Count(b, "/"))
}

// best returns the items with the highest score.
func best[T any](items []T, score func(T) int) (top []T) {
	var highest int
	for _, item := range items {
		switch n := score(item); {
		case top == nil || n > highest:
			top, highest = []T{item}, n
		case n == highest:
			top = append(top, item)
		}
	}
	return top
}
