package command

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
)

// finished is a scenario that has been run and judged.
type finished struct {
	result report.Result
	// log and logFile are empty if the run never began. The log of a plain pass is not read.
	log     *replay.Log
	logFile string
	options report.Options
	// err is trouble that is not the scenario's, such as a full disk.
	err error
}

// runOne makes sure that what its own earlier runs left in the process is not the reason why a scenario fails.
func (a *app) runOne(ctx context.Context, x *executor, c chosen, f *runFlags) finished {
	r := a.runAndJudge(ctx, x, c, f, nil)
	outcome := r.result.Outcome
	if f.fresh || r.log == nil || r.err != nil || outcome == replay.Passed || outcome == replay.Inconclusive ||
		outcome == replay.Violated && !runner.FollowsOtherRuns(c.scenario) {
		return r
	}
	sc := c.scenario.Clone()
	if f.seed != nil {
		sc.Seed = *f.seed
	}
	state, err := a.stateThatMatters(ctx, x.quiet(), sc)
	switch {
	case err != nil:
		return finished{err: err}
	case state == nil:
		return r
	case f.repeat > 1: // It asks for just this.
		return a.runAndJudge(ctx, x, c, f, state)
	}
	noteFreshProcesses(c.name(), state)
	fresh := *f
	fresh.fresh = true
	return a.runAndJudge(ctx, x, c, &fresh, nil)
}

// runAndJudge reports state, if that is set, in place of repeating the run.
func (a *app) runAndJudge(ctx context.Context, x *executor, c chosen, f *runFlags, state *replay.Finding) finished {
	if c.err != nil {
		return finished{result: invalid(c.name(), c.Path, c.err)}
	}
	began := time.Now()
	j := job{Source: &c.source, Seed: f.seed, Settings: c.settings, Verbose: f.verbose}
	j.Fresh, j.OnStockMain = f.fresh, a.hostsMainOnStock()
	j.LogFile = f.partialLog()
	first, err := x.run(ctx, j)
	if err != nil {
		return finished{err: err}
	}
	r := finished{options: report.Options{Command: a.nextCommand(c, f), Verbose: f.verbose, Color: a.color}}
	sc, verdict := c.scenario.Clone(), first.verdict
	if f.seed != nil && *f.seed != sc.Seed || c.Bundled {
		sc.Golden = "" // another schedule may rightly write other things
	}
	switch {
	case verdict.Outcome == replay.Invalid:
	case verdict.Outcome == replay.Passed && verdict.Warnings == nil && sc.Golden == "" && f.repeat == 1 && !f.verbose && f.html == "":
		r.logFile = first.logFile
	default:
		if r.log, r.err = first.read(); r.err != nil {
			return r
		} else if r.log != nil {
			r.logFile = first.logFile
		}
	}
	log := r.log
	if log == nil {
		log = &replay.Log{Header: replay.Header{Name: sc.Name}, Events: []*replay.Event{{Seq: 1, Type: replay.Finished, Verdict: &first.verdict}}}
	}

	judge := func(log *replay.Log, update bool) replay.Verdict {
		if f.strict {
			return gate.Strict(gate.Apply(sc, log, update))
		}
		return gate.Apply(sc, log, update)
	}
	verdict = judge(log, f.update || gate.UpdateRequested() && f.settings == nil)
	shared := x.newWorker()
	defer shared.Close()
	switch again := x.again(ctx, shared, j, sc.Name); {
	case r.log == nil:
	case state != nil:
		verdict = gate.Withdraw(verdict, *state)
	case f.repeat > 1:
		var divergence *replay.Finding
		if divergence, err = gate.Compare(log, f.repeat-1, again); divergence != nil {
			verdict = gate.Withdraw(verdict, *divergence)
		}
	case first.verdict.Outcome == replay.Violated || verdict.Outcome == replay.Violated:
		verdict, err = gate.Uphold(verdict, log, func(other *replay.Log) replay.Verdict { return judge(other, false) }, again)
	}
	if err != nil {
		return finished{err: err}
	}
	r.options.Verdict, r.options.Scenario, r.options.Path = &verdict, c.file(), c.filePath()
	r.result = report.NewResult(log, r.options)
	r.result.Seconds, r.result.Line = time.Since(began).Seconds(), lineOf(r.result)
	return r
}

// again returns a way to do a job once more, always on the same worker.
func (x *executor) again(ctx context.Context, worker *pool, j job, name string) gate.Again {
	j.LogFile, j.Verbose = "", false
	return func() (*replay.Log, error) {
		again, err := x.runOn(ctx, worker, j)
		if err != nil {
			return nil, err
		}
		defer os.Remove(again.logFile)
		other, err := again.read()
		if err == nil && other == nil {
			err = fmt.Errorf("%s cannot be run again: %s", name, again.verdict.Findings[0].Message)
		}
		return other, err
	}
}

func invalid(name, path string, err error) report.Result {
	verdict := replay.Verdict{Outcome: replay.Invalid, Findings: []replay.Finding{{Outcome: replay.Invalid, Message: err.Error()}}}
	options := report.Options{Verdict: &verdict, Path: path}
	result := report.NewResult(&replay.Log{Header: replay.Header{Name: name}}, options)
	result.Line = lineOf(result)
	return result
}

// lineOf returns the line of the scenario's file that the deciding finding blames, or 0.
func lineOf(result report.Result) (line int) {
	place, err := regexp.Compile(regexp.QuoteMeta(result.Path) + `:(\d+)`)
	if err == nil && result.Path != "" && len(result.Findings) > 0 {
		finding := result.Findings[0]
		if match := place.FindStringSubmatch(cmp.Or(string(finding.Place), finding.Message)); match != nil {
			line, _ = strconv.Atoi(match[1])
		}
	}
	return line
}
