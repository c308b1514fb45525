package frameworks

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"

	"github.com/reconsim/reconsim/internal/suite"
	"github.com/reconsim/reconsim/internal/suite/shake"
)

// Subtest names the subtest that a body runs as. Its clean-ups and parallel subtests are then inside the bubble too.
const Subtest = "virtual"

// Stderr returns a logger that writes where klog would.
func Stderr() logr.Logger {
	return funcr.New(func(name, line string) { fmt.Fprintln(os.Stderr, strings.TrimSpace(name+" "+line)) }, funcr.Options{})
}

// EndWith ends a suite when its test does.
func EndWith(t testing.TB, s *suite.Suite) {
	t.Cleanup(func() {
		if err := s.End(); err != nil {
			t.Error(err)
		}
	})
	// Suites hand t.Context to their managers. Its channel is then the bubble's, and closing that from outside is fatal.
	if field := fieldOf(t, "cancelCtx"); field.IsValid() && field.Type() == reflect.TypeFor[context.CancelFunc]() {
		cancel := (*context.CancelFunc)(unsafe.Pointer(field.UnsafeAddr()))
		original := *cancel
		*cancel = func() {
			// That fails only if the clock has stopped, which has failed the test already.
			_ = s.Run(context.Background(), 0, func(context.Context) { original() })
			*cancel = func() {}
		}
	}
}

// Test runs a plain test on virtual time, and ends the suite.
func Test(t *testing.T, s *suite.Suite, body func(*testing.T)) {
	t.Helper()
	ran := false
	err := s.Run(context.Background(), 0, func(context.Context) {
		t.Run(Subtest, func(inner *testing.T) {
			ran = true
			AsSpec(inner, s, t.Name(), body)
		})
	})
	if err = errors.Join(err, s.End()); err != nil {
		t.Fatal(err)
	}
	if !ran {
		t.Skipf("-run or -skip leaves out %s/%s, which holds this test's subtests", t.Name(), Subtest)
	}
}

// AsSpec runs a body that is on virtual time, fails it for what the simulator finds, and explains any failure.
func AsSpec(t *testing.T, s *suite.Suite, name string, body func(*testing.T)) {
	t.Helper()
	spec := s.Begin(name)
	run := "-run=^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	result := shake.Result{Name: name, Selections: [][]string{{run}, nil}}
	judge := func() {
		failures, notes := spec.Findings()
		for _, note := range notes {
			fmt.Fprintln(os.Stderr, "reconsim:", note)
		}
		for _, failure := range failures {
			t.Error("\n" + failure)
		}
		if result.Failed {
			return
		}
		if result.Injected, result.Failed = spec.Injected(), t.Failed(); result.Failed {
			result.Explanation, result.Late = spec.Explain("The test failed.")
			fmt.Fprintf(t.Output(), "reconsim: what the controllers did\n%s", result.Explanation)
		}
	}
	t.Cleanup(func() { // It comes after the body's own clean-ups and parallel subtests, which may fail too.
		judge()
		s.Between(name)
		if err := shake.Report(result); err != nil {
			t.Error(err)
		}
	})
	defer judge()
	if body(t); !t.Failed() {
		spec.Conclude()
	}
}

// Main runs the body of a TestMain on virtual time, and ends the suite.
func Main(s *suite.Suite, body func() int) (code int, err error) {
	defer keepTimeoutOutside()()
	var failures, notes []string
	err = s.Run(context.Background(), 0, func(context.Context) {
		code = body()
		failures, notes = s.Between(s.Name).Findings()
	})
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "reconsim:", note)
	}
	for _, failure := range failures {
		err = errors.Join(err, errors.New(failure))
	}
	return code, errors.Join(err, s.End())
}

// keepTimeoutOutside takes over -test.timeout, which package testing would count in virtual time.
func keepTimeoutOutside() (stop func()) {
	option := flag.Lookup("test.timeout")
	timeout, err := time.ParseDuration(option.Value.String())
	if err != nil || timeout <= 0 {
		return func() {}
	}
	_ = option.Value.Set("0") // It is a duration.
	alarm := time.AfterFunc(timeout, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprint("test timed out after ", timeout))
	})
	return func() { alarm.Stop() }
}
