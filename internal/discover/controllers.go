package discover

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// Controllers returns the names of the controllers that a scenario file, or those under a folder, would start.
// It reads none of the files that they name, and passes over whatever it cannot read.
func Controllers(root string) (names []string) {
	if linked, err := filepath.EvalSymlinks(root); err == nil {
		root = linked
	}
	_ = filepath.WalkDir(root, func(path string, item fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path != root && strings.HasPrefix(item.Name(), "."):
			if item.IsDir() {
				return filepath.SkipDir
			}
		case path == root || hasScenarioExtension(path) && item.Type()&^fs.ModeSymlink == 0:
			names = append(names, controllersOf(path)...)
		}
		return nil
	})
	return names
}

func controllersOf(path string) (names []string) {
	data, _ := yamlfile.NewFiles(yamlfile.Disk).Read(path)
	for document, err := range (yamlfile.File{}).Documents(data) {
		if list := yamlfile.Lookup(document, "controllers"); err == nil && list != nil {
			for _, controller := range list.Content {
				names = append(names, cmp.Or(yamlfile.Lookup(controller, "name"), controller).Value)
			}
		}
	}
	return names
}
