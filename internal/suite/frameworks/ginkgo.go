// Package frameworks fits a [suite.Suite] to Ginkgo and to plain testing.
package frameworks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/reconsim/reconsim/internal/suite"
	"github.com/reconsim/reconsim/internal/suite/shake"
)

// Seed returns Ginkgo's, whose flag -ginkgo.seed serves plain tests as well.
func Seed() int64 {
	config, _ := ginkgo.GinkgoConfiguration()
	return config.RandomSeed
}

// OwnFolder returns a folder or, where a suite runs in several processes, this one's part of it.
func OwnFolder(folder string) string {
	if config, _ := ginkgo.GinkgoConfiguration(); folder != "" && config.ParallelTotal > 1 {
		return filepath.Join(folder, fmt.Sprint("process-", config.ParallelProcess))
	}
	return folder
}

// ginkgoSuite follows Ginkgo from node to node.
type ginkgoSuite struct {
	*suite.Suite
	test string

	// A node that Ginkgo has given up on may still be running beside the next.
	mu      sync.Mutex
	current *attempt
}

// attempt is one try at a spec, or one of the suite's own nodes.
type attempt struct {
	*suite.Spec
	id    attemptID
	began time.Time
	// explanation is set once it has failed.
	explanation *string
	late        bool
	injected    int
}

type attemptID struct {
	started time.Time
	number  int
}

// Ginkgo returns the decorator that runs each node of a suite on virtual time.
func Ginkgo(test string, s *suite.Suite) types.AroundNodeDecorator {
	g := &ginkgoSuite{Suite: s, test: test}
	// It is also the node at whose start a failure in a spec's last node is seen.
	ginkgo.ReportAfterEach(g.reportResult)
	return ginkgo.AroundNode(g.around)
}

func (g *ginkgoSuite) around(ctx context.Context, body func(context.Context)) {
	report := ginkgo.CurrentSpecReport()
	node := nodeOf(ctx, report)
	reports := node.kind.Is(types.NodeTypeReportBeforeEach | types.NodeTypeReportAfterEach |
		types.NodeTypeReportBeforeSuite | types.NodeTypeReportAfterSuite)
	skipped := report.State.Is(types.SpecStateSkipped|types.SpecStatePending) && report.NumAttempts == 0
	ran := false
	err := g.Run(ctx, node.grace, func(ctx context.Context) {
		defer ginkgo.GinkgoRecover()
		if ran = true; skipped || node.kind.Is(types.NodeTypeReportBeforeEach) {
			body(ctx)
			return
		}
		a := g.attemptAt(report)
		if report.Failed() {
			a.explain(report.Failure.Message)
		}
		if reports {
			body(ctx)
		} else {
			a.run(ctx, node, body)
		}
	})
	stuck, isStuck := errors.AsType[*suite.StuckError](err)
	switch {
	case ctx.Err() != nil: // Ginkgo has said why, and may have moved on.
		runtime.Goexit()
	case errors.Is(err, suite.ErrGoexit):
		runtime.Goexit()
	case isStuck && reports && !ran:
		body(ctx)
	case isStuck && !ran:
		ginkgo.Skip("virtual time has stopped")
	case isStuck:
		ginkgo.AbortSuite(stuck.Error())
	case err != nil:
		ginkgo.Fail(err.Error())
	}
}

// attemptAt returns the attempt that a report is of, which may be beginning.
func (g *ginkgoSuite) attemptAt(report types.SpecReport) *attempt {
	id := attemptID{report.StartTime, report.NumAttempts}
	if a := g.attempt(); a != nil && a.id == id {
		return a
	}
	a := &attempt{id: id, began: time.Now()}
	if report.LeafNodeType == types.NodeTypeIt {
		a.Spec = g.Begin(report.FullText())
	} else {
		a.Spec = g.Between(report.LeafNodeType.String())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = a
	return a
}

func (g *ginkgoSuite) attempt() *attempt {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current
}

// run runs a node that is not a report, and fails it for what the simulator has found meanwhile.
func (a *attempt) run(ctx context.Context, node node, body func(context.Context)) {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := errors.New("a timeout occurred, on virtual time")
	if deadline, ok := node.deadline(a.began); ok {
		defer time.AfterFunc(time.Until(deadline), func() { cancel(timeout) }).Stop()
	}
	passed := false
	func() {
		defer ginkgo.GinkgoRecover()
		body(limited)
		passed = true
	}()
	if ctx.Err() != nil {
		return
	}
	if passed && node.kind == types.NodeTypeIt {
		a.Conclude()
	}
	failures, notes := a.Findings()
	for _, note := range notes {
		ginkgo.AddReportEntry("reconsim", note)
	}
	if errors.Is(context.Cause(limited), timeout) {
		failures = append(failures, timeout.Error())
	}
	switch {
	case !passed && len(failures) > 0:
		ginkgo.AddReportEntry("reconsim", strings.Join(failures, "\n"), ginkgo.ReportEntryVisibilityFailureOrVerbose)
	case len(failures) > 0:
		ginkgo.Fail(strings.Join(failures, "\n"))
	}
	if !passed && node.kind.Is(types.NodeTypesForSuiteLevelNodes) {
		a.explain("") // No later node has this one's report.
	}
}

func (a *attempt) explain(failure string) {
	if a.explanation != nil {
		return
	}
	a.injected = a.Injected()
	text, late := a.Explain(failure)
	if a.explanation, a.late = &text, late; text != "" {
		ginkgo.AddReportEntry("reconsim: what the controllers did", text, ginkgo.ReportEntryVisibilityFailureOrVerbose)
	}
}

func (g *ginkgoSuite) reportResult(report types.SpecReport) {
	a := g.attempt()
	if a == nil || a.id.started != report.StartTime || report.State == types.SpecStateSkipped {
		return
	}
	result := shake.Result{Name: report.FullText(), Failed: report.Failed(), Late: a.late, Injected: a.injected}
	if a.explanation != nil {
		result.Place, result.Message, result.Explanation = report.Failure.Location.String(), report.Failure.Message, *a.explanation
	} else if suite.Current() != nil {
		result.Injected = a.Injected()
	}
	texts := slices.DeleteFunc(append(slices.Clone(report.ContainerHierarchyTexts), report.LeafNodeText),
		func(text string) bool { return text == "" })
	run := "-run=^" + regexp.QuoteMeta(g.test) + "$"
	result.Selections = [][]string{{run, "-ginkgo.focus= " + regexp.QuoteMeta(result.Name) + "$"}}
	if len(texts) > 1 {
		result.Selections = append(result.Selections, []string{run, "-ginkgo.focus= " + regexp.QuoteMeta(texts[0]) + " "})
	}
	result.Selections = append(result.Selections, []string{run})
	if err := shake.Report(result); err != nil {
		fmt.Fprintln(os.Stderr, "reconsim:", err)
	}
}
