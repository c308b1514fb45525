package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/replay"
)

// job asks a worker process for one run: of a scenario file, or with no Source of a search's trial.
type job struct {
	explore.Request
	Source   *source
	Seed     *int64
	Settings []string
	Verbose  bool
	// Order, if set, is the whole job.
	Order *runner.Order
	// Fresh has every run made by a new process, within Timeout.
	Fresh   bool
	Timeout time.Duration
	// OnStockMain is set if the program has a sim.Main that can end the process for want of the exact runtime.
	OnStockMain bool
}

type pool = worker.Pool[job, *explore.Reply]

// ballastBytes is never touched. It has the collector run less often on a small heap, and does not multiply a large one as GOGC would.
const ballastBytes = 64 << 20

// serveJobs is the life of a worker process.
func serveJobs(program *runner.Program) {
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	w := explore.NewWorker(program)
	worker.Serve(func(j job) (*explore.Reply, bool) {
		if program.Elsewhere = nil; j.Fresh {
			program.Elsewhere = j.elsewhere()
		}
		reply := j.do(program, w)
		return reply, reply.Retire
	})
}

func (j job) do(program *runner.Program, w *explore.Worker) *explore.Reply {
	if j.Order != nil {
		return j.carry(program)
	}
	if j.Source == nil {
		return w.Do(&j.Request)
	}
	sc, err := j.Source.load()
	for _, setting := range j.Settings {
		if err == nil {
			err = sc.Set(setting)
		}
	}
	if err != nil {
		return &explore.Reply{Error: err.Error()}
	}
	if j.Seed != nil {
		sc.Seed = *j.Seed
	}
	return w.Run(sc, &j.Request, j.output())
}

// output is where the controllers' own logging goes, or nil.
func (j job) output() io.Writer {
	if j.Verbose {
		return os.Stderr
	}
	return nil
}

// send has a job done. If its process dies, the reply has the verdict on that, and so has the log.
func (j job) send(ctx context.Context, to *pool, timeout time.Duration) (*explore.Reply, error) {
	j.Timeout = timeout
	reply, err := to.Do(ctx, j)
	if death, died := errors.AsType[*worker.Death](err); died {
		verdict, err := finishLog(j.LogFile, verdictOfDeath(death, timeout, j.OnStockMain))
		return &explore.Reply{Verdict: verdict}, err
	}
	return reply, err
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
	options := worker.Options{Size: 1, Timeout: timeout}
	if verbose {
		options.Output = report.Relay{To: os.Stderr}
	}
	return &executor{options, scratch}, nil
}

// quiet returns the executor for runs whose output nobody has asked for.
func (x *executor) quiet() *executor {
	own := *x
	own.options.Output = nil
	return &own
}

func (x *executor) close() { _ = os.RemoveAll(x.scratch) }

func (x *executor) newWorker() *pool { return worker.NewPool[job, *explore.Reply](x.options) }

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

func (x *executor) runOn(ctx context.Context, to *pool, j job) (*attempt, error) {
	if j.LogFile == "" {
		file, err := os.CreateTemp(x.scratch, "*.jsonl")
		if err != nil {
			return nil, err
		}
		j.LogFile = file.Name()
		_ = file.Close()
	}
	reply, err := j.send(ctx, to, x.options.Timeout)
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if err != nil {
		return nil, err
	}
	return &attempt{verdict: reply.Verdict, logFile: j.LogFile}, nil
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
func finishLog(path string, verdict replay.Verdict) (replay.Verdict, error) {
	t := &attempt{verdict: verdict, logFile: path}
	log, err := t.read()
	if log == nil {
		return verdict, err
	}
	if log.Verdict() != nil { // it died on its way out
		log.Events = log.Events[:len(log.Events)-1]
	}
	finding := &t.verdict.Findings[0]
	finding.Event = len(log.Events)
	t.verdict.Stats = report.Tally(log)
	log.Events = append(log.Events, &replay.Event{Seq: finding.Event + 1, At: t.verdict.Stats.VirtualTime, Type: replay.Finished, Verdict: &t.verdict})
	log.Truncated = false
	if err := wholefile.Write(path, func(w io.Writer) error { _, err := log.WriteTo(w); return err }); err != nil {
		return verdict, fmt.Errorf("after a crash: %w", err)
	}
	return t.verdict, nil
}
