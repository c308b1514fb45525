package command

import (
	"cmp"
	"fmt"

	"github.com/reconsim/reconsim/internal/discover"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/scenarios"
)

func findInFolder(root string) (entries []*entry, err error) {
	files, err := discover.Folder(root, note)
	for _, file := range files {
		entries = append(entries, &entry{source{Path: file.Path}, file.Scenario, file.Err})
	}
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("no scenario found in %s; one is a .yaml, .yml or .json file that starts with \"version: %d\"",
			root, scenarios.LatestFormatVersion)
	}
	return entries, err
}

// checkGoldenFiles refuses two scenarios with one golden file. It comes before any filter, which could hide one of them.
func checkGoldenFiles(entries []*entry, update bool) (err error) {
	claimed := gate.GoldenFiles{}
	for _, e := range entries {
		if e.err == nil && !e.Bundled {
			err = cmp.Or(err, claimed.Claim(e.scenario, update))
		}
	}
	return err
}
