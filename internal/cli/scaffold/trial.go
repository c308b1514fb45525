package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// maxTrials bounds how often the starter is mended and run again.
const maxTrials = 25

// launcher returns the command that gives the project's simrun a command line.
type launcher func(ctx context.Context, args ...string) *exec.Cmd

// trial is one run of the starter.
type trial struct {
	outcome replay.Outcome
	report  string
	// log has no events if the run never began.
	log *replay.Log
}

// try runs the starter, and mends a new one for as long as that helps.
func (s *setup) try(ctx context.Context, simrun launcher) (replay.Outcome, error) {
	s.say("running %s", s.shown(starterFile))
	for n := 1; ; n++ {
		t, err := s.runStarter(ctx, simrun)
		if err != nil {
			return replay.Invalid, err
		}
		if s.starter == nil || n == maxTrials || !s.replaceRefused(t) && !s.addMissingCRDs(ctx, t) && !s.addAnswer(t) {
			return s.conclude(t), nil
		}
		if err := wholefile.Put(s.shown(starterFile), s.starter.render()); err != nil {
			return replay.Invalid, err
		}
	}
}

func (s *setup) runStarter(ctx context.Context, simrun launcher) (trial, error) {
	scratch, err := os.MkdirTemp("", "simrun-init-")
	if err != nil {
		return trial{}, err
	}
	defer os.RemoveAll(scratch)
	var report bytes.Buffer
	logFile := filepath.Join(scratch, "starter.jsonl")
	cmd := simrun(ctx, "run", s.shown(starterFile), "--log", logFile)
	cmd.Stdout, cmd.Stderr = &report, &report
	if err := cmd.Run(); ctx.Err() != nil || cmd.ProcessState == nil {
		return trial{}, errors.Join(ctx.Err(), err)
	}
	t := trial{outcome: replay.Invalid, report: report.String(), log: &replay.Log{}}
	for _, outcome := range []replay.Outcome{replay.Passed, replay.Violated, replay.Inconclusive, replay.Nondeterministic} {
		if outcome.ExitCode() == cmd.ProcessState.ExitCode() {
			t.outcome = outcome
		}
	}
	if log, err := replay.Open(logFile); err == nil {
		t.log = log
	}
	return t, nil
}

// refusedStep matches the report of an invalid run, which leaves no log.
var refusedStep = regexp.MustCompile(`step (\d+), apply [^:]*: (.*)`)

// firstSampleStep is the number of the starter's first apply step.
const firstSampleStep = 2

// replaceRefused takes another sample in place of one that a webhook has refused.
func (s *setup) replaceRefused(t trial) bool {
	match := refusedStep.FindStringSubmatch(t.report)
	// A webhook that is down would be so for any sample.
	if t.outcome != replay.Invalid || match == nil || strings.Contains(match[2], "failed calling webhook") {
		return false
	}
	before := s.starter.Samples
	step, _ := strconv.Atoi(match[1])
	i := step - firstSampleStep
	if i < 0 || i >= len(before) || slices.Contains(s.starter.sampler.given, before[i]) {
		return false
	}
	s.say("dropped the sample %s: %s", before[i].describe(s), words.Shorten(match[2], 200))
	before[i].refused = true
	s.starter.Samples = s.starter.sampler.choose()
	for _, m := range s.starter.Samples {
		if !slices.Contains(before, m) {
			s.say("sample: %s", m.describe(s))
		}
	}
	return true
}

// addMissingCRDs loads the CRDs of other projects that the operator turned out to need.
func (s *setup) addMissingCRDs(ctx context.Context, t trial) (added bool) {
	for _, kind := range missingKinds(t.report) {
		if defines(s.starter.sources, kind) {
			continue
		}
		if src := s.borrowCRD(ctx, kind); src != nil {
			s.say("added the CRD of %s, from %s", kind, filepath.Join(src.Module, src.Path))
			s.starter.sources, added = append(s.starter.sources, src), true
		}
	}
	return added
}

// addAnswer lets the operator go on from a command or a log, which no container is there to give.
func (s *setup) addAnswer(t trial) bool {
	for _, answer := range []struct{ asked, yaml, means string }{
		{"does not model this: the command ", `{exec: "*"}`, "every command in a pod succeeds, and prints nothing"},
		{"does not model this: the log of container ", `{log: "\n"}`, "every container's log is an empty line"},
	} {
		if strings.Contains(t.report, answer.asked) && s.starter.Answers[answer.yaml] == "" {
			s.say("assumed that %s", answer.means)
			s.starter.Answers[answer.yaml] = answer.means
			return true
		}
	}
	return false
}

// conclude prints the report. A pass counts only if the operator was seen to work.
func (s *setup) conclude(t trial) replay.Outcome {
	starter, did := s.shown(starterFile), activityOf(t.log)
	fmt.Fprintln(s.Out)
	if t.outcome == replay.Passed && did.reconciles == 0 && did.writes == 0 {
		s.say("The operator did nothing: it wrote no object, and finished no reconcile of what the starter applies.")
		if did.failure != "" {
			s.say("Its reconciles failed: %s", words.Shorten(did.failure, 400))
		}
		s.say("It may watch another namespace or other kinds, or lack an argument. Change %s; this shows its logging:", starter)
		s.say("  simrun %s -v", starter)
		return replay.Inconclusive
	}
	fmt.Fprintln(s.Out, strings.TrimSpace(t.report)+"\n")
	switch t.outcome {
	case replay.Passed:
		s.say("The operator finished %s of the samples, and made %s.", words.Count(did.reconciles, "reconcile"), words.Count(did.writes, "write"))
		if did.writes == 0 {
			s.say("Until it writes something, a search has little to find.")
		}
		s.say("Next, search for bugs:")
		s.say("  simrun explore")
	case replay.Violated:
		s.say("The files are written, and the starter fails as it stands. That is a first finding, or %s lacks something that the operator needs.", starter)
	default:
		s.say("The files are written, but the starter does not run yet. Change %s, and run simrun init again.", starter)
	}
	return t.outcome
}

// activity is what the operator did about the scenario's own writes.
type activity struct {
	// reconciles counts those that ended without an error, and failure is the last error.
	reconciles, writes int
	failure            string
}

// activityOf leaves out the operator's start, in which it may take a lease or make certificates whatever the samples are.
func activityOf(log *replay.Log) (did activity) {
	applies := func(e *replay.Event) bool { return e.Type == replay.Stepped && e.Call != nil }
	first := slices.IndexFunc(log.Events, applies)
	names := map[string]bool{}
	for _, e := range log.Events[max(first, 0):] {
		switch {
		case applies(e):
			names[e.Call.Ref.Name] = true
		case !e.Hosted():
		case e.Type == replay.Called && e.Call.Writes() && !e.Call.Failed():
			did.writes += points(1, e.Call.Ref.Kind != "Lease" && !kinds.IsEvents(e.Call.Ref.Resource))
		case e.Type != replay.Ended || e.Reconcile.Key == "" || first >= 0 && !names[filepath.Base(e.Reconcile.Key)]:
		case len(e.Result.Errors) > 0:
			did.failure = e.Result.Errors[0].Message
		default:
			did.reconciles++
		}
	}
	return did
}
