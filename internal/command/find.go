package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/words"
	"github.com/reconsim/reconsim/internal/yamlfile"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/scenarios/catalog"
)

// wholeCatalog names all the bundled scenarios at once.
const wholeCatalog = "catalog"

var scenarioExtensions = []string{"yaml", "yml", "json"}

// source says where a scenario is. A worker loads it again from there, so that its
// messages can name lines.
type source struct {
	Path    string
	Bundled bool
	// Inline holds a scenario that cannot be read twice, or that is in no file.
	Inline json.RawMessage `json:",omitempty"`
}

func (s source) load() (*scenarios.Scenario, error) {
	switch {
	case s.Inline != nil:
		return scenarios.Parse(s.Inline, s.Path)
	case s.Bundled:
		return scenarios.LoadFS(catalog.FS, s.Path+".yaml")
	}
	return scenarios.Load(s.Path)
}

// argument is the source as it is given on a command line.
func (s source) argument() string {
	if strings.HasPrefix(s.Path, "-") || !s.Bundled && s.Path == filepath.Base(s.Path) && filepath.Ext(s.Path) == "" {
		return "./" + s.Path // it would be taken for a flag or a command
	}
	return s.Path
}

// entry is a scenario that was found, or the reason why it cannot be run.
type entry struct {
	source
	scenario *scenarios.Scenario
	err      error
}

func newEntry(s source) *entry {
	e := &entry{source: s}
	e.scenario, e.err = s.load()
	return e
}

func (e *entry) name() string {
	if e.scenario != nil {
		return e.scenario.Name
	}
	return strings.TrimSuffix(filepath.Base(e.Path), filepath.Ext(e.Path))
}

// find loads what each argument stands for: a file, a folder's scenarios or a bundled one.
func (a *app) find(cmd *cobra.Command, args []string) ([]*entry, error) {
	var entries []*entry
	for _, arg := range args {
		found, err := a.findOne(cmd, arg)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		path := filepath.Clean(e.Path)
		defer func() { seen[path] = true }()
		return seen[path]
	}), nil
}

func (a *app) findOne(cmd *cobra.Command, arg string) ([]*entry, error) {
	switch info, err := os.Stat(arg); {
	case errors.Is(err, fs.ErrNotExist):
		return a.findBundled(cmd, arg)
	case err != nil:
		return nil, err
	case info.IsDir():
		return findInFolder(arg)
	default:
		if isLog(arg) {
			return nil, fmt.Errorf("%s is a log, not a scenario; \"simrun replay\" runs it again, and \"simrun show\" reads it", arg)
		}
		e := newEntry(source{Path: arg})
		if e.err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(arg, "/dev/")) {
			e.Inline, e.err = json.Marshal(e.scenario)
		}
		return []*entry{e}, nil
	}
}

func (a *app) findBundled(cmd *cobra.Command, name string) ([]*entry, error) {
	bundled, known := a.bundled(), []string{wholeCatalog}
	for _, e := range bundled {
		if e.Path == name || e.name() == name {
			return []*entry{e}, nil
		}
		known = append(known, e.Path)
	}
	if name == wholeCatalog && len(bundled) > 0 {
		return bundled, nil
	}
	if cmd == cmd.Root() {
		for _, sub := range cmd.Commands() {
			known = append(known, sub.Name())
		}
	}
	if nearest := words.Nearest(strings.TrimSuffix(filepath.Base(name), ".yaml"), known); nearest != "" && nearest != name {
		return nil, fmt.Errorf("%s: no such file or folder; try %q", name, nearest)
	}
	return nil, fmt.Errorf("%s: no such file or folder, and no bundled scenario has that name", name)
}

// bundled returns the embedded scenarios whose controllers are linked in.
func (a *app) bundled() (entries []*entry) {
	files, _ := fs.Glob(catalog.FS, "*.yaml")
	for _, file := range files {
		e := newEntry(source{Path: strings.TrimSuffix(file, ".yaml"), Bundled: true})
		if e.err == nil && !slices.ContainsFunc(e.scenario.Controllers, func(c scenarios.Controller) bool { return !slices.Contains(a.program.Names(), c.Name) }) {
			entries = append(entries, e)
		}
	}
	return entries
}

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
		err = fmt.Errorf("no scenario found in %s; one is a .yaml, .yml or .json file that starts with \"version: %d\"", root, scenarios.FormatVersion)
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

// completeScenarios offers bundled scenarios by name, and otherwise files.
func (a *app) completeScenarios(_ *cobra.Command, _ []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if files, _ := filepath.Glob(prefix + "*"); len(files) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, e := range a.bundled() {
		if strings.HasPrefix(e.Path, prefix) {
			names = append(names, e.Path)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
