package explore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Accepted is a saved finding that a team has chosen to live with.
type Accepted struct {
	File string `json:"file"`
	// Gone is set if the file no longer shows a finding. It then accepts nothing.
	Gone bool `json:"gone,omitempty"`
	// Runs is how many runs of the search showed it.
	Runs int `json:"runs"`

	// symptoms holds the IDs of what the file shows, and of what its comment says was also seen.
	symptoms []string
}

var alsoSeen = regexp.MustCompile(`(?m)^# Also seen as \S+ \(([0-9a-f]{8})\)`)

func symptomID(f replay.Finding) string { return fmt.Sprintf("%08x", uint32(hash(symptom(f)))) }

// runAccepted runs the accepted files that came from this scenario, to learn what each still shows.
func (s *search) runAccepted(ctx context.Context) error {
	if s.options.Accepted == "" {
		return nil
	}
	if same(s.options.Accepted, s.options.Out) {
		return fmt.Errorf("%s cannot hold both the accepted findings and new ones, which would then accept themselves", s.options.Out)
	}
	return filepath.WalkDir(s.options.Accepted, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("the folder of accepted findings: %w", err)
		}
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
			return nil
		}
		sc, err := scenarios.Load(path)
		if errors.Is(err, scenarios.ErrNotScenario) || err == nil && sc.Name != s.base.Name {
			return nil
		}
		if err != nil {
			return err
		}
		return s.accept(ctx, sc)
	})
}

func same(a, b string) bool { return resolved(a) == resolved(b) }

func (s *search) accept(ctx context.Context, sc *scenarios.Scenario) error {
	text, err := os.ReadFile(sc.Path)
	if err != nil {
		return err
	}
	file, err := newDispatcher(s.executor, sc)
	if err != nil {
		return err
	}
	asWritten := trial{Schedule: sc.Schedule}
	for _, name := range exploringChecks(sc) {
		if slices.ContainsFunc(sc.Checks, func(c scenarios.Check) bool { return c.Name == name && len(c.Waive) == 0 }) {
			asWritten.Checks = append(asWritten.Checks, name)
		}
	}
	reply, err := file.do(ctx, Request{Trial: asWritten})
	if err != nil {
		return err
	}
	if reply.Verdict.Outcome == replay.Invalid {
		return fmt.Errorf("the accepted finding %s cannot be run: %s", sc.Path, deciding(reply.Verdict).Message)
	}
	accepted := &Accepted{File: sc.Path}
	for _, found := range notable(reply.Verdict) {
		if report.Blames(found) {
			accepted.symptoms = append(accepted.symptoms, symptomID(found))
		}
	}
	if accepted.Gone = len(accepted.symptoms) == 0; !accepted.Gone {
		for _, also := range alsoSeen.FindAllSubmatch(text, -1) {
			accepted.symptoms = append(accepted.symptoms, string(also[1]))
		}
	}
	s.result.Accepted = append(s.result.Accepted, accepted)
	return nil
}

// acceptedAs returns the file that accepts a finding, or nil.
func (s *search) acceptedAs(found replay.Finding) *Accepted {
	for _, accepted := range s.result.Accepted {
		if report.Blames(found) && slices.Contains(accepted.symptoms, symptomID(found)) {
			s.accepted[symptom(found)] = accepted
			return accepted
		}
	}
	return nil
}
