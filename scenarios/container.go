package scenarios

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// validateContainer checks what a controller gives to a program's own main.
func (c Controller) validateContainer() error {
	if c.Container != "" && c.Deployment == "" {
		return fmt.Errorf("container of %s needs deployment, which says whose container it is", c.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(c.Env[name], "\x00") {
			return fmt.Errorf("env of %s cannot have the variable %q", c.Name, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		bare, isFolder := strings.CutSuffix(name, "/")
		if !path.IsAbs(bare) || path.Clean(bare) != bare || bare == "/" {
			return fmt.Errorf("files of %s takes plain absolute paths, such as /etc/web/config.yaml, not %q", c.Name, name)
		}
		if isFolder && c.Files[name] != "" {
			return fmt.Errorf("files of %s: %s is a folder, and cannot have text", c.Name, name)
		}
		for above := path.Dir(name); above != "/"; above = path.Dir(above) {
			if _, isFile := c.Files[above]; isFile {
				return fmt.Errorf("files of %s: %s is both a file and a folder", c.Name, above)
			}
		}
	}
	return nil
}
