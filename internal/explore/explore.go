// Package explore searches around one ordinary scenario for a run that breaks a check or an
// invariant, and shrinks what it finds to a small scenario file.
//
// [Search] decides what to run and never runs anything itself: it hands each [Request] to an
// [Executor], which has a [Worker] carry it out, in this process or in another. Runs go in
// generations, and the replies of one are read in order before the next is planned, so the
// findings do not depend on how many workers there are.
package explore

import (
	"context"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// The defaults of [Options].
const (
	DefaultRuns = 2000
	DefaultOut  = "reconsim-failures"
	// DefaultShrinkTime is cut to a search's own Time, but not below leastShrinkTime.
	DefaultShrinkTime = 5 * time.Minute
	leastShrinkTime   = 30 * time.Second
)

// Options bound and seed a search.
type Options struct {
	// Runs bounds this shard's runs, not counting those spent on baselines and shrinking.
	// With no Time either, it is [DefaultRuns].
	Runs int
	// Time bounds the search, and ShrinkTime the shrinking of all that it found, which follows it.
	Time, ShrinkTime time.Duration
	Seed             int64
	// Out is the folder for failures. It is made when the first is found.
	Out   string
	Shard Shard
	// SelfContained writes every object into a failure's file, where it would refer to the scenario's own files.
	SelfContained bool
	// Accepted is a folder of saved failures. What they still show is counted, and not reported.
	Accepted string
	// FailFast ends the search at the first run that does not pass.
	FailFast bool
	// Strict counts a warning as a violation.
	Strict bool
	// Progress and Found are called from one goroutine at a time. Found gets each new symptom as
	// soon as it is seen, before it is confirmed, with a file that holds it until it has been shrunk.
	Progress func(Progress)
	Found    func(Failure)
}

// MostRuns returns the bound on a search's runs, or 0 if only time bounds it.
func (o Options) MostRuns() int {
	if o.Runs == 0 && o.Time <= 0 {
		return DefaultRuns
	}
	return o.Runs
}

// Shard is one of several searches that share the work. Index counts from 1. The zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// owns reports whether the nth piece of work is this shard's.
func (s Shard) owns(n uint64) bool { return s.Count < 2 || n%uint64(s.Count) == uint64(s.Index-1) }

// Progress is how far a search has come.
type Progress struct {
	// Phase is sweep, random or shrink.
	Phase string
	// Sweep is the size of this shard's part of the sweep.
	Runs, Sweep, Failures, Warnings int
	// Shrinking says which of ToShrink findings is being shrunk, from 1, and Tries how many variants of it
	// have been tried. All are 0 until the findings have been confirmed.
	Shrinking, ToShrink, Tries int
}

// Executor carries out requests, up to Workers at once.
type Executor interface {
	Workers() int
	// Do answers for a worker that died or hung with a reply that has only a Verdict.
	// An error means that the context ended or that no worker can be had.
	Do(context.Context, *Request) (*Reply, error)
}

// Result is what a search found and what it exercised.
type Result struct {
	Scenario string         `json:"scenario"`
	Outcome  replay.Outcome `json:"outcome"`
	// Path, if the caller sets it, is the scenario's file, which a pass names.
	Path string `json:"-"`
	// Failures has one entry for each cause, the worst first. So has Warnings, which leaves the outcome as it is.
	Failures []*Failure  `json:"failures,omitempty"`
	Warnings []*Failure  `json:"warnings,omitempty"`
	Accepted []*Accepted `json:"accepted,omitempty"`
	// Findings say why the search as a whole is invalid or inconclusive.
	Findings []replay.Finding `json:"findings,omitempty"`

	Runs int `json:"runs"`
	// Swept is how many runs of this shard's Sweep were made.
	Swept int `json:"swept"`
	Sweep int `json:"sweep"`
	// Tried counts the departures of each kind, and IdleRuns the runs in which one never took effect.
	Tried    map[string]int `json:"tried,omitempty"`
	IdleRuns int            `json:"idleRuns,omitempty"`
	// Varied counts the variations of each kind, and Refused the varied runs whose input or steps the server refused.
	Varied  map[string]int `json:"varied,omitempty"`
	Refused int            `json:"refused,omitempty"`
	Reach   Reach          `json:"reach,omitzero"`
	// Inconclusive counts the runs that could not be judged. Unplayable counts those in which a
	// step could not be carried out, such as a patch of something that a fault kept from being made.
	Inconclusive int `json:"inconclusive,omitempty"`
	Unplayable   int `json:"unplayable,omitempty"`
	// FirstUnplayable says which step it was in the first such run, and why.
	FirstUnplayable string `json:"firstUnplayable,omitempty"`
	// Unjudged has the first reason of each name for which a run was inconclusive, and how many were.
	Unjudged map[string]Unjudged `json:"unjudged,omitempty"`
	// Unused lists what controllers' roles grant and no run needed. It is empty unless the search passed.
	Unused []replay.Permission `json:"unused,omitempty"`
	// Stats are summed over the runs.
	Stats       replay.Stats `json:"stats"`
	Interrupted bool         `json:"interrupted,omitempty"`
	// Shrinking is the part of Elapsed that followed the search.
	Elapsed   time.Duration `json:"elapsed"`
	Shrinking time.Duration `json:"shrinking,omitempty"`

	options Options
}

// Failure is one cause of runs that did not pass, or that warned.
type Failure struct {
	Finding replay.Finding `json:"finding"`
	// Code says where in the controller to look.
	Code []report.Pointer `json:"code,omitempty"`
	// Changes says how its history differed from the scenario's when it was found.
	Changes []string `json:"changes,omitempty"`
	// Also holds other ways in which the same cause showed.
	Also []replay.Finding `json:"also,omitempty"`
	// File is the shrunk scenario, and LogFile its log.
	File    string `json:"file"`
	LogFile string `json:"logFile"`
	// Edited is the file that File would have replaced, had it not been edited.
	Edited string `json:"edited,omitempty"`
	// FirstRun is the run that found it, from 1, After how long that took, and Runs how many failed so.
	FirstRun int           `json:"firstRun"`
	After    time.Duration `json:"after"`
	Runs     int           `json:"runs"`
	// Found and Shrunk are the size of the scenario before and after shrinking.
	Found  Size `json:"found"`
	Shrunk Size `json:"shrunk"`
	// OutOfTime is set if shrinking was stopped by its budget.
	OutOfTime bool `json:"outOfTime,omitempty"`

	report report.Result
	// raised is set for a warning that counts as a violation.
	raised   bool
	byChance bool
	// roots are where its departures strike. Symptoms with a root in common are one failure.
	roots []string
}

// Size measures a scenario.
type Size struct {
	Steps   int `json:"steps"`
	Objects int `json:"objects"`
	// Departures counts the schedule's entries and the steps that are faults.
	Departures int `json:"departures"`
}
