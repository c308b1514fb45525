package gate

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const howToUpdate = "with simrun --update, or RECONSIM_UPDATE=1 go test."

func compareGolden(sc *scenarios.Scenario, log *replay.Log, update bool) *replay.Finding {
	path := goldenPath(sc)
	fail := func(outcome replay.Outcome, message string) *replay.Finding {
		return &replay.Finding{Outcome: outcome, Name: "golden", Message: message}
	}
	data, err := yamlfile.NewFiles(yamlfile.Disk).Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fail(replay.Invalid, err.Error())
	}
	kept, got := string(data), report.Golden(log)
	heading, _, _ := strings.Cut(got, "\n")
	difference := report.GoldenDiff(kept, got)
	switch {
	case err == nil && difference == nil:
	case update && kept != "" && !strings.Contains(kept, heading):
		return fail(replay.Invalid, path+" is not a golden file, so it is not rewritten. Name another file, or delete this one.")
	case update:
		if err := wholefile.Put(path, []byte(got)); err != nil {
			return fail(replay.Invalid, err.Error())
		}
	case err != nil:
		return fail(replay.Violated, "The golden file "+path+" does not exist. Write it "+howToUpdate)
	default:
		difference.Details = append(difference.Details, "", "If that is intended, rewrite "+path+" "+howToUpdate)
		return difference
	}
	return nil
}
