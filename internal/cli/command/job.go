package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/replay"
)

const runRole = "run"

// job asks a worker process for one run.
type job struct {
	Source   source
	Seed     *int64
	Settings []string
	// LogFile is written as the run goes, so that it outlives a crash.
	LogFile string
	Verbose bool
}

type jobResult struct {
	Verdict replay.Verdict
	// Error is set if the job could not be done at all.
	Error string
}

// do runs in the worker. It also reports whether the process is spent.
func (j job) do(program *runner.Program) (jobResult, bool) {
	result, err := j.run(program)
	spent := result != nil && result.Poisoned
	if err != nil {
		return jobResult{Error: err.Error()}, spent
	}
	return jobResult{Verdict: result.Verdict}, spent
}

func (j job) run(program *runner.Program) (*runner.Result, error) {
	sc, err := j.Source.load()
	if err != nil {
		return nil, err
	}
	if j.Seed != nil {
		sc.Seed = *j.Seed
	}
	for _, setting := range j.Settings {
		if err := sc.Set(setting); err != nil {
			return nil, err
		}
	}
	file, err := os.Create(j.LogFile)
	if err != nil {
		return nil, err
	}
	log := &output{w: file}
	options := runner.Options{Log: log}
	if j.Verbose {
		options.Output = os.Stderr
	}
	result := runner.Run(program, sc, options)
	return result, errors.Join(log.err, file.Close())
}

// executor has jobs done by worker processes. No process serves two scenarios, so that
// no outcome depends on what another scenario left in a package variable.
type executor struct {
	options worker.Options
	// scratch holds the logs that nobody asked to keep.
	scratch string
}

func newExecutor(timeout time.Duration, verbose bool) (*executor, error) {
	scratch, err := os.MkdirTemp("", "simrun-")
	if err != nil {
		return nil, err
	}
	options := worker.Options{Role: runRole, Size: 1, Timeout: timeout}
	if verbose {
		options.Output = os.Stderr
	}
	return &executor{options, scratch}, nil
}

func (x *executor) close() { _ = os.RemoveAll(x.scratch) }

func (x *executor) newWorker() *worker.Pool[job, jobResult] {
	return worker.NewPool[job, jobResult](x.options)
}

// attempt is a run that has ended.
type attempt struct {
	verdict replay.Verdict
	logFile string
	// log is nil until it is needed.
	log *replay.Log
}

// run does a job in a process of its own. With no LogFile in it, the log goes to a scratch file.
func (x *executor) run(ctx context.Context, j job) (*attempt, error) {
	own := x.newWorker()
	defer own.Close()
	return x.runOn(ctx, own, j)
}

func (x *executor) runOn(ctx context.Context, pool *worker.Pool[job, jobResult], j job) (*attempt, error) {
	if j.LogFile == "" {
		file, err := os.CreateTemp(x.scratch, "*.jsonl")
		if err != nil {
			return nil, err
		}
		j.LogFile = file.Name()
		_ = file.Close()
	}
	result, err := pool.Do(ctx, j)
	if death, died := errors.AsType[*worker.Death](err); died {
		return finishLog(j.LogFile, verdictOfDeath(death, x.options.Timeout))
	}
	if err == nil && result.Error != "" {
		err = errors.New(result.Error)
	}
	return &attempt{verdict: result.Verdict, logFile: j.LogFile}, err
}

// read returns the run's log, which is nil if it never began.
func (t *attempt) read() (*replay.Log, error) {
	if t.log != nil {
		return t.log, nil
	}
	if info, err := os.Stat(t.logFile); err != nil || info.Size() == 0 {
		return nil, nil
	}
	var err error
	t.log, err = replay.Open(t.logFile)
	return t.log, err
}

// finishLog ends the log of a run that took its process down with it.
func finishLog(path string, verdict replay.Verdict) (*attempt, error) {
	t := &attempt{verdict: verdict, logFile: path}
	log, err := t.read()
	if log == nil {
		return t, err
	}
	if log.Verdict() != nil { // it died on its way out
		log.Events = log.Events[:len(log.Events)-1]
	}
	finding := &t.verdict.Findings[0]
	finding.Event = len(log.Events)
	if last := log.Event(finding.Event); last != nil {
		t.verdict.Stats.VirtualTime = last.At
	}
	for _, event := range log.Events {
		countEvent(&t.verdict.Stats, event)
	}
	log.Events = append(log.Events, &replay.Event{Seq: finding.Event + 1, At: t.verdict.Stats.VirtualTime, Type: replay.Finished, Verdict: &t.verdict})
	log.Truncated = false
	if err := wholefile.Write(path, func(w io.Writer) error { _, err := log.WriteTo(w); return err }); err != nil {
		return nil, fmt.Errorf("after a crash: %w", err)
	}
	return t, nil
}

func countEvent(stats *replay.Stats, event *replay.Event) {
	switch {
	case event.Type == replay.Faulted:
		stats.FaultsFired++
	case event.Type == replay.Began && event.Hosted():
		stats.Reconciles++
	case event.Type == replay.Called && event.Hosted():
		stats.Calls++
	}
}
