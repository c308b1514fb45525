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

	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/scenarios/catalog"
)

// wholeCatalog names all the bundled scenarios at once.
const wholeCatalog = "catalog"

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

// file returns the scenario if its lines are in a file that the user can open.
func (e *entry) file() *scenarios.Scenario {
	if e.Bundled {
		return nil
	}
	return e.scenario
}

// filePath is "" for a scenario that is in no such file.
func (e *entry) filePath() string {
	if e.Bundled {
		return ""
	}
	return e.Path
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
	entries = slices.DeleteFunc(entries, func(e *entry) bool {
		path := filepath.Clean(e.Path)
		defer func() { seen[path] = true }()
		return seen[path]
	})
	update, _ := cmd.Flags().GetBool("update") // Only some commands have it.
	return entries, checkGoldenFiles(entries, update || gate.UpdateRequested())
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

func (a *app) findSingle(cmd *cobra.Command, arg string) (*entry, error) {
	entries, err := a.findOne(cmd, arg)
	if err != nil {
		return nil, err
	}
	if len(entries) > 1 {
		return nil, fmt.Errorf("%s holds %d scenarios; name one", arg, len(entries))
	}
	return entries[0], entries[0].err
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
		if e.err == nil && a.canRun(e.scenario) {
			entries = append(entries, e)
		}
	}
	return entries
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
