package command

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/scenarios"
)

var scenarioExtensions = []string{"yaml", "yml", "json"}

func findInFolder(root string) (entries []*entry, err error) {
	// The separator makes the walk enter a root that is a link.
	root = filepath.Clean(root) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, item fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(item.Name(), ".")
		switch {
		case err != nil:
			return err
		case hidden && item.IsDir():
			return filepath.SkipDir
		case hidden || item.IsDir():
			return nil
		}
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			note("skipped %s, a link to a folder; name it to run it", path)
		case !slices.Contains(scenarioExtensions, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))):
		case err == nil && !info.Mode().IsRegular():
			note("skipped %s, which is not a plain file", path)
		default:
			if e := newEntry(source{Path: path}); e.err == nil || meantAsScenario(path) {
				entries = append(entries, e)
			}
		}
		return nil
	})
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("no scenario found in %s; one is a .yaml, .yml or .json file that starts with \"version: %d\"", root, scenarios.LatestFormatVersion)
	}
	return entries, err
}

// historyKeys are in no Kubernetes object, so they give a scenario away whatever else it has.
var historyKeys = []string{"steps", "controllers", "invariants", "schedule"}

// meantAsScenario tells a broken scenario from the other files that lie beside scenarios.
// In doubt it is a scenario, and so an error.
func meantAsScenario(path string) bool {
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
