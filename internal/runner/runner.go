// Package runner puts a scenario, its controllers and its judges together, and runs them.
package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/host"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/network"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/steps"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Program is all that a caller has linked in.
type Program struct {
	Controllers []*host.Registration
	Invariants  []invariants.Invariant
	Servers     []func(*network.Servers)
	// Elsewhere, if set, makes every run, so that none sees what another has left in package variables.
	Elsewhere Elsewhere
	// Search sets the size of a search from a test.
	Search struct {
		Runs     int
		Seed     int64
		Out      string
		Accepted string
		Strict   bool
	}
}

// NewProgram applies options to an empty program.
func NewProgram[Option ~func(*Program)](options []Option) *Program {
	program := &Program{}
	for _, apply := range options {
		apply(program)
	}
	return program
}

// Options are the extras of one run.
type Options struct {
	// Log gets each event as it happens, so that a killed run leaves what it had. Its errors are the caller's to keep.
	Log io.Writer
	// Output gets the controllers' own logging.
	Output io.Writer
	// Baseline saves working one out when a check needs it.
	Baseline *Baselines
	// References, if set, keeps reference runs for later runs of the same objects.
	References *References
	// CutLags lets [Hastily] try shorter lags, as [engine.Config] says.
	CutLags bool
	// hasty is as in [checks.References].
	hasty bool
	// referenced, if set, is what the reference runs have given.
	referenced *[]replay.Event
}

// Result is a finished run.
type Result struct {
	Verdict replay.Verdict
	Events  []*replay.Event
	State   *replay.State
	// Departures is what a seed amounted to: with seed 0 and these added to the schedule, the run is the same.
	Departures []scenarios.Departure
	// Turns gives, by the Seq of a stand-in's call, the number of the turn that it opens.
	Turns map[int]int
	// Poisoned is set if a goroutine is still spinning, so that this process should be replaced.
	Poisoned bool

	lagsCut  bool
	scenario *scenarios.Scenario
	start    time.Time
}

// Log returns the run's log.
func (r *Result) Log() *replay.Log {
	return &replay.Log{Header: headerOf(r.scenario, r.start), Events: r.Events}
}

func headerOf(sc *scenarios.Scenario, start time.Time) replay.Header {
	header := replay.Header{Version: replay.FormatVersion, Runtime: "stock", Name: sc.Name, Start: start}
	if exact.Active() {
		header.Runtime = "exact"
	}
	var err error
	if header.Scenario, err = json.Marshal(sc); err != nil {
		header.Scenario = json.RawMessage("{}") // Validation has refused the scenario, and the verdict says why.
	}
	if suppliesSecrets(sc.Objects, sc.Steps) {
		header.Secrets = "This log holds the Secret values that the scenario supplied. Values made at run time are digests."
	}
	return header
}

func suppliesSecrets(manifests []scenarios.Manifest, history []scenarios.Step) bool {
	isSecret := func(object string) bool { return strings.HasPrefix(strings.ToLower(object), "secret") }
	return slices.ContainsFunc(manifests, func(m scenarios.Manifest) bool { return m.Fields["kind"] == "Secret" }) ||
		slices.ContainsFunc(history, func(step scenarios.Step) bool {
			return suppliesSecrets(step.Apply, nil) ||
				step.Patch != nil && isSecret(step.Patch.Object) ||
				step.Expect != nil && step.Expect.Match != nil && isSecret(step.Expect.Object+step.Expect.Objects) ||
				step.Interleave != nil && suppliesSecrets(nil, step.Interleave.Steps)
		})
}

// Run runs a scenario. Runs in one process take turns.
func Run(p *Program, sc *scenarios.Scenario, opts Options) *Result {
	var settles engine.Settles
	if checks.NeedsBaseline(sc) {
		settles.AwaitRetries, settles.Baseline = true, opts.Baseline.at
	}
	if checks.On(sc, checks.NoLostWakeup) && len(match.EarlierSettles(sc)) > 0 {
		return p.runAndProbeEarlier(sc, opts, settles)
	}
	return p.run(sc, opts, settles)
}

func (p *Program) run(sc *scenarios.Scenario, opts Options, settles engine.Settles) *Result {
	result := &Result{scenario: sc, start: startOf(sc), State: &replay.State{}}
	logged := func(*replay.Event) {}
	if opts.Log != nil {
		writer := replay.NewWriter(opts.Log, headerOf(sc, result.start))
		_ = writer.Flush()
		logged = func(event *replay.Event) { _ = cmp.Or(writer.Write(event), writer.Flush()) }
	}

	config, err := p.configure(sc, result.start, settles)
	if err != nil {
		result.Verdict = replay.Verdict{Outcome: replay.Invalid, Findings: []replay.Finding{{Outcome: replay.Invalid, Name: "invalid", Message: err.Error()}}}
		result.Events = []*replay.Event{{Seq: 1, Type: replay.Finished, Verdict: &result.Verdict}}
		logged(result.Events[0])
		return result
	}
	if settles.Baseline != nil && opts.Baseline == nil {
		opts.Baseline = Baseline(p, sc)
		config.Settles.Baseline = opts.Baseline.at
	}
	if opts.referenced != nil {
		config.References = *opts.referenced
	} else if settles.Last == 0 { // They speak of the whole history.
		config.References = opts.References.of(p, sc, opts.hasty)
	}
	config.CutLags = opts.CutLags && opts.hasty
	config.Logged, config.Logger = logged, newLogger(opts.Output, result.start)
	if p.Elsewhere != nil {
		return p.runElsewhere(result, config, opts)
	}

	run := engine.Run(config)
	result.Events, result.State, result.Departures, result.Poisoned = run.Events, run.State, run.Departures, run.Poisoned
	result.Turns, result.lagsCut = run.Turns, run.LagsCut
	result.Verdict = *run.Events[len(run.Events)-1].Verdict
	return result
}

// Check finds all that is wrong with a scenario short of starting its controllers.
func Check(p *Program, sc *scenarios.Scenario) error {
	config, err := p.configure(sc, startOf(sc), engine.Settles{})
	if err != nil {
		return err
	}
	config.DryRun, config.Logger = true, newLogger(nil, config.Start)
	events := engine.Run(config).Events
	for _, finding := range events[len(events)-1].Verdict.Findings {
		if finding.Outcome == replay.Invalid {
			return fmt.Errorf("%s", finding.Message)
		}
	}
	return nil
}

func (p *Program) configure(sc *scenarios.Scenario, start time.Time, settles engine.Settles) (engine.Config, error) {
	config := engine.Config{Scenario: sc, Servers: p.Servers, Start: start, Settles: settles, Probe: checks.On(sc, checks.NoLostWakeup)}
	if err := cmp.Or(sc.Validate(), checkStart(start), bubble.Supported()); err != nil {
		return config, err
	}
	for _, spec := range sc.Controllers {
		registration, err := p.find(spec)
		if err != nil {
			return config, err
		}
		program, err := registration.Program(sc, spec)
		if err != nil {
			return config, fmt.Errorf("%scontroller %s: %w", placeOf(spec), spec.Name, err)
		}
		config.Programs = append(config.Programs, program)
	}
	list, err := checks.Invariants(sc, p.Invariants)
	if settles.Last > 0 {
		list = checks.ForPartOfARun(list)
	}
	config.NewJudge = func(state *replay.State) engine.Judge { return checks.NewSet(sc, start, state, list...) }
	config.NewPlayer = func(cluster engine.Cluster) engine.Player { return steps.NewPlayer(sc, cluster) }
	return config, err
}

// Names lists the registered controllers.
func (p *Program) Names() []string {
	names := make([]string, len(p.Controllers))
	for i, registration := range p.Controllers {
		names[i] = registration.Name
	}
	return names
}

func placeOf(spec scenarios.Controller) string {
	if spec.At == "" {
		return ""
	}
	return string(spec.At) + ": "
}

func (p *Program) find(spec scenarios.Controller) (*host.Registration, error) {
	names, where := p.Names(), placeOf(spec)
	i := slices.Index(names, spec.Name)
	switch {
	case i < 0:
		return nil, fmt.Errorf("%sno controller %q is registered; %s, or register it with sim.Manager or sim.Process, in a test or in your own main with cli.Main",
			where, spec.Name, words.Suggest(spec.Name, names))
	case slices.Contains(names[i+1:], spec.Name):
		return nil, fmt.Errorf("%sthe controller %q is registered twice", where, spec.Name)
	}
	return p.Controllers[i], nil
}
