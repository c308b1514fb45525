// Package discover finds the scenario files under a folder or a glob, for simrun and for tests alike.
package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/scenarios"
)

func hasScenarioExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// File is a scenario, or the reason why a file that was meant as one cannot be run.
type File struct {
	Path     string
	Scenario *scenarios.Scenario
	Err      error
}

// Note is told of each file that is skipped though it might have been meant.
type Note func(format string, args ...any)

func load(path string) File {
	scenario, err := scenarios.Load(path)
	return File{path, scenario, err}
}

// Folder loads every scenario under root, apart from hidden files and folders.
func Folder(root string, note Note) (files []File, err error) {
	// The separator makes the walk enter a root that is a link.
	root = filepath.Clean(root) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, item fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(item.Name(), ".")
		switch {
		case err != nil:
			return err
		case hidden && item.IsDir():
			return filepath.SkipDir
		case !hidden && !item.IsDir():
			files = append(files, ifScenario(path, note)...)
		}
		return nil
	})
	return files, err
}

// ifScenario loads a file that nobody has named, unless it is of some other sort.
func ifScenario(path string, note Note) []File {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		note("skipped %s, a link to a folder; name it to run it", path)
	case !hasScenarioExtension(path):
	case err == nil && !info.Mode().IsRegular():
		note("skipped %s, which is not a plain file", path)
	default:
		if file := load(path); file.Err == nil || meantAsScenario(path, note) {
			return []File{file}
		}
	}
	return nil
}

// Glob loads the scenarios that a file's name, a folder or a glob stands for. In a glob, "**" is any
// number of folders, and finds files as [Folder] does.
func Glob(pattern string, note Note) (files []File, err error) {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		if paths, err = yamlfile.Glob(yamlfile.Disk, filepath.ToSlash(pattern)); err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
	}
	for _, path := range paths {
		var found []File
		hidden := path != pattern && strings.HasPrefix(filepath.Base(path), ".")
		switch info, statErr := os.Stat(path); {
		case statErr == nil && info.IsDir() && !hidden:
			if found, err = Folder(path, note); err != nil {
				return nil, err
			}
		case statErr == nil && info.IsDir(), hidden && strings.Contains(pattern, "**"):
		case strings.Contains(pattern, "**"):
			found = ifScenario(path, note)
		default:
			if file := load(path); !errors.Is(file.Err, scenarios.ErrNotScenario) {
				found = []File{file}
			}
		}
		files = append(files, found...)
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), nil
}

// historyKeys are in no Kubernetes object, so they give a scenario away whatever else it has.
var historyKeys = []string{"steps", "controllers", "invariants", "schedule"}

// meantAsScenario tells a broken scenario from the other files that lie beside scenarios.
// In doubt it is a scenario, and so an error.
func meantAsScenario(path string, note Note) bool {
	data, err := yamlfile.NewFiles(yamlfile.Disk).Read(path)
	if err != nil {
		return true
	}
	objects, others := 0, 0
	for document, err := range (yamlfile.File{}).Documents(data) {
		has := func(keys ...string) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return yamlfile.Lookup(document, key) != nil })
		}
		switch {
		case err != nil || has(historyKeys...):
			return true
		case has("apiVersion") || yamlfile.IsList(document) && len(document.Content) > 0 && yamlfile.Lookup(document.Content[0], "apiVersion") != nil:
			objects++
		case has("exitCode"): // the output of --json
			others++
		case has("version", "name", "description", "objects") || !yamlfile.IsMapping(document):
			return true
		default:
			others++
		}
	}
	if others > 0 && !strings.HasPrefix(filepath.Base(path), "kustomiz") {
		note("skipped %s, which holds neither a scenario nor Kubernetes objects", path)
	}
	return objects+others == 0
}
