package report

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/reconsim/reconsim/internal/text/words"
)

// difference is one place in which two values differ. A side that lacks it is not valid.
type difference struct {
	path     string
	old, new reflect.Value
}

// String gives a form such as "spec.replicas: 1 → 2".
func (d difference) String() string {
	switch {
	case !d.old.IsValid():
		return d.path + ": added " + words.JSON(d.new.Interface())
	case !d.new.IsValid():
		return d.path + ": removed " + words.JSON(d.old.Interface())
	}
	return d.path + ": " + words.JSON(d.old.Interface()) + " → " + words.JSON(d.new.Interface())
}

// differences compares with go-cmp. Its own rendering spells out Go types and varies its spacing
// on purpose, so the differences are collected by path instead.
func differences(before, after any) []difference {
	var reporter differenceReporter
	cmp.Equal(before, after, cmp.Reporter(&reporter))
	return reporter.found
}

type differenceReporter struct {
	path  cmp.Path
	found []difference
}

func (r *differenceReporter) PushStep(step cmp.PathStep) { r.path = append(r.path, step) }
func (r *differenceReporter) PopStep()                   { r.path = r.path[:len(r.path)-1] }

func (r *differenceReporter) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	var path strings.Builder
	for _, step := range r.path {
		switch step := step.(type) {
		case cmp.MapIndex:
			path.WriteString("." + step.Key().String())
		case cmp.SliceIndex:
			before, after := step.SplitKeys()
			if after < 0 {
				after = before
			}
			fmt.Fprintf(&path, "[%d]", after)
		}
	}
	before, after := r.path.Last().Values()
	r.found = append(r.found, difference{strings.TrimPrefix(path.String(), "."), before, after})
}

// objectDiff gives the lines "- path: old" and "+ path: new" for two versions of an object.
func objectDiff(before, after map[string]any) []string {
	var lines []string
	for _, d := range differences(before, after) {
		if d.path == "metadata.resourceVersion" {
			continue
		}
		if d.old.IsValid() {
			lines = append(lines, "- "+d.path+": "+words.JSON(d.old.Interface()))
		}
		if d.new.IsValid() {
			lines = append(lines, "+ "+d.path+": "+words.JSON(d.new.Interface()))
		}
	}
	return lines
}
