package zoo_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var makesACall = regexp.MustCompile(`\b(Get|List|Create\w*|Update\w*|Patch|Apply|Delete\w*|Evict\w*|CallService|Call)\(`)

// actionable holds a finding to what a maintainer needs: a line to look at, and a file worth committing.
func actionable(t *testing.T, failure *explore.Failure) {
	t.Helper()
	if len(failure.Code) == 0 {
		t.Error("the report names no line of the controller")
	}
	for _, pointer := range failure.Code {
		file, number, _ := strings.Cut(strings.TrimPrefix(pointer.Source, "internal/testing/zoo/"), ":")
		code, err := os.ReadFile(file)
		line, _ := strconv.Atoi(number)
		if lines := strings.Split(string(code), "\n"); err != nil || line < 1 || line > len(lines) || !makesACall.MatchString(lines[line-1]) && !strings.Contains(lines[line-1], "<-") {
			t.Errorf("%s is not a call or a wait in the zoo (%v)", pointer.Source, err)
		}
	}

	text, err := os.ReadFile(failure.File)
	if err != nil || strings.Contains(string(text), "CustomResourceDefinition") {
		t.Errorf("the file inlines a CRD (%v):\n%s", err, text)
	}
	fixed, err := scenarios.Load(failure.File)
	if err == nil {
		err = fixed.Set(fixed.Name + ".buggy=false")
	}
	if err != nil {
		t.Fatal(err)
	}
	if verdict := runner.Run(program, fixed, runner.Options{}).Verdict; verdict.Outcome != replay.Passed {
		t.Errorf("with the fix the file gives %+v:\n%s", verdict.Findings, text)
	}
}
