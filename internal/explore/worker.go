package explore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// runsPerProcess bounds a leak in Go 1.26's runtime, of a few kilobytes a run: it never frees the
// record that ties a WaitGroup to a synctest bubble once the count is back at zero.
const runsPerProcess = 2000

// maxLeftovers bounds the goroutines that runs have left behind. They keep memory, and slow each dump of the stacks.
const maxLeftovers = 5000

// Request asks for one run.
type Request struct {
	// Base identifies the scenario. The scenario itself is sent only to a worker that says it lacks it.
	Base     uint64          `json:"base"`
	Scenario json.RawMessage `json:"scenario,omitempty"`
	Trial    trial           `json:"trial"`
	// Survey asks for every site of the run. Steer asks for its features and a few sites, and for
	// its log if it fails or warns in a way that is not Known.
	Survey bool     `json:"survey,omitempty"`
	Steer  bool     `json:"steer,omitempty"`
	Known  []string `json:"known,omitempty"`
	// CutLags is for a run that the search has made up, which is as good with a shorter lag.
	CutLags bool `json:"cutLags,omitempty"`
	// LogFile is written as the run goes, so that something is left if the worker dies.
	LogFile string `json:"logFile,omitempty"`
}

// Reply sums up one run.
type Reply struct {
	Verdict replay.Verdict `json:"verdict"`
	// Retire asks for the worker's process to be replaced: a goroutine is still spinning, or runs have left too much in it.
	Retire        bool     `json:"retire,omitempty"`
	LacksScenario bool     `json:"lacksScenario,omitempty"`
	Sites         []site   `json:"sites,omitempty"`
	Features      []uint16 `json:"features,omitempty"`
	// Facts are those of a varied run that steers.
	Facts *vary.Facts `json:"facts,omitempty"`
	// MustJudge names the invariants that may not stay idle.
	MustJudge []string `json:"mustJudge,omitempty"`
	Log       []byte   `json:"log,omitempty"`
	// Turns and Departures are for a run that another worker has ordered.
	Turns      map[int]int           `json:"turns,omitempty"`
	Departures []scenarios.Departure `json:"departures,omitempty"`
	// Error is a failure to write the log.
	Error string `json:"error,omitempty"`
}

// Worker carries out requests, one at a time. It keeps the last scenario, and what its runs are compared with.
type Worker struct {
	program *runner.Program
	id      uint64
	base    *scenarios.Scenario
	// baselines are by history, as the trials' worlds and cuts give it.
	baselines  map[uint64]*runner.Baselines
	references *runner.References
	runs       int
}

// NewWorker returns a worker for the program's controllers.
func NewWorker(program *runner.Program) *Worker { return &Worker{program: program} }

// Do makes the run.
func (w *Worker) Do(req *Request) *Reply {
	if w.base == nil || w.id != req.Base {
		if req.Scenario == nil {
			return &Reply{LacksScenario: true}
		}
		base := &scenarios.Scenario{}
		if err := json.Unmarshal(req.Scenario, base); err != nil {
			return &Reply{Error: err.Error()}
		}
		w.id, w.base, w.baselines, w.references = req.Base, base, nil, &runner.References{}
	}
	return w.Run(req.Trial.applyTo(w.base), req, nil)
}

// Run is Do for a scenario that the caller has. output, if set, gets the controllers' own logging.
func (w *Worker) Run(sc *scenarios.Scenario, req *Request, output io.Writer) *Reply {
	result, err := w.run(sc, req, output)
	w.runs++
	if req.Trial.Varied {
		result.Verdict = excuseVaried(result.Verdict)
	}
	spent := w.runs >= runsPerProcess || runtime.NumGoroutine() > maxLeftovers
	reply := &Reply{Verdict: result.Verdict, Retire: result.Poisoned || spent}
	if req.Survey {
		reply.Sites = survey(result.Events, result.Turns)
		addPasts(result.Events, reply.Sites)
		named, _ := checks.Invariants(sc, w.program.Invariants) // the verdict has any error
		for _, invariant := range named {
			if !invariant.AllowIdle {
				reply.MustJudge = append(reply.MustJudge, invariant.Name)
			}
		}
	}
	if req.Steer {
		reply.Features = features(result.Events)
		switch {
		case req.Trial.Varied && len(req.Trial.Schedule) == 0:
			reply.Facts, reply.Sites = learnFrom(result.Events)
		case !req.Survey && !req.Trial.Varied:
			reply.Sites = aftermath(result.Events)
		}
		isNew := func(f replay.Finding) bool { return report.Blames(f) && !slices.Contains(req.Known, symptom(f)) }
		if slices.ContainsFunc(notable(result.Verdict), isNew) {
			var log bytes.Buffer
			_, failed := result.Log().WriteTo(&log)
			reply.Log, err = log.Bytes(), cmp.Or(err, failed)
		}
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

func (w *Worker) run(sc *scenarios.Scenario, req *Request, output io.Writer) (*runner.Result, error) {
	program, options := w.program, runner.Options{Output: output, References: w.references, CutLags: req.CutLags}
	if req.Trial.Varied {
		program = program.WithoutInvariants()
	}
	if req.Base != 0 && checks.NeedsBaseline(sc) {
		options.Baseline = w.baseline(program, sc, req.Trial)
	}
	if req.LogFile == "" {
		return runner.Hastily(program, sc, options), nil
	}
	file, err := os.Create(req.LogFile)
	if err != nil {
		return &runner.Result{}, err
	}
	log := &errorKeeper{File: file}
	options.Log = log
	result := runner.Run(program, sc, options)
	return result, cmp.Or(file.Close(), log.err)
}

// maxBaselines is enough for the varied histories of one generation.
const maxBaselines = 16

func (w *Worker) baseline(program *runner.Program, sc *scenarios.Scenario, t trial) *runner.Baselines {
	history, _ := json.Marshal(trial{World: t.World, Without: t.Without}) // It came as JSON.
	key := hash(string(history))
	if w.baselines[key] == nil {
		if w.baselines == nil || len(w.baselines) == maxBaselines {
			w.baselines = map[uint64]*runner.Baselines{}
		}
		w.baselines[key] = runner.Baseline(program, sc)
	}
	return w.baselines[key]
}

// errorKeeper remembers a failed write, so that a full disk is not taken for a short log.
type errorKeeper struct {
	*os.File
	err error
}

func (k *errorKeeper) Write(data []byte) (int, error) {
	n, err := k.File.Write(data)
	k.err = cmp.Or(k.err, err)
	return n, err
}

// InProcess returns an executor that makes the runs in this process, one at a time.
func InProcess(program *runner.Program) Executor { return inProcess{NewWorker(program)} }

type inProcess struct{ worker *Worker }

func (inProcess) Workers() int { return 1 }

func (p inProcess) Do(ctx context.Context, req *Request) (*Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return p.worker.Do(req), nil
}
