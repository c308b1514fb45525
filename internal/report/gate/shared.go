package gate

import (
	"fmt"
	"path/filepath"

	"github.com/reconsim/reconsim/scenarios"
)

// GoldenFiles remembers which scenario has each golden file.
type GoldenFiles map[string]*scenarios.Scenario

// Claim refuses a scenario whose golden file is another's too: each would rewrite what the other
// compares with. Format 1 allowed that, so its files are refused only for an update.
func (g GoldenFiles) Claim(sc *scenarios.Scenario, update bool) error {
	if sc.Golden == "" || sc.Path == "" {
		return nil
	}
	path, err := filepath.Abs(goldenPath(sc))
	if err != nil {
		return err
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	first := g[path]
	switch {
	case first == nil:
		g[path] = sc
	case update || max(sc.Version, first.Version) >= 2:
		return fmt.Errorf("%s: the golden file %s is also that of %s; give each scenario its own", sc.Path, sc.Golden, first.Path)
	}
	return nil
}

func goldenPath(sc *scenarios.Scenario) string {
	if filepath.IsAbs(sc.Golden) {
		return sc.Golden
	}
	return filepath.Join(filepath.Dir(sc.Path), sc.Golden)
}
