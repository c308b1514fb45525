package checks

import (
	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/replay"
)

// maxFaultsShown keeps a slow cluster, which holds every action, from flooding a report.
const maxFaultsShown = 3

// faultEvidence picks the first faults before a Seq, the refused calls that they caused, and how
// the reconciles that they hit ended.
func faultEvidence(events reads.Events, before int) []int {
	var evidence []int
	hit, faults := map[int]bool{}, 0
	for seq := 1; seq < before; seq++ {
		switch event := events(seq); {
		case event.Type == replay.Faulted && faults < maxFaultsShown:
			faults++
			evidence = append(evidence, seq)
		case event.Type == replay.Called && event.Call.Fault != "" && len(hit) < maxFaultsShown:
			hit[event.Pass] = true
			evidence = append(evidence, seq)
		case event.Type == replay.Ended && event.Pass != 0 && hit[event.Pass]:
			evidence = append(evidence, seq)
		}
	}
	return evidence
}
