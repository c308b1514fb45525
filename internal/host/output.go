package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/text/words"
)

// lastWords keeps what a program said before it exited: its last complaint, or else its last line.
type lastWords struct {
	mu              sync.Mutex
	complaint, line string
}

var (
	complaints = strings.Fields("error fail fatal unable cannot can't invalid unknown must required")
	// byChance matches an address, and the stack that a JSON logger adds.
	byChance = regexp.MustCompile(`0x[0-9a-f]{6,}|,"stacktrace":".*`)
)

func (w *lastWords) note(text string, isError bool) {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.line = cmp.Or(line, w.line)
	// Only the start is searched, and with no regular expression, since a busy program logs much.
	start := strings.ToLower(line[:min(len(line), 120)])
	if isError || slices.ContainsFunc(complaints, func(word string) bool { return strings.Contains(start, word) }) {
		w.complaint = line
	}
}

func (w *lastWords) last() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return words.Shorten(byChance.ReplaceAllString(cmp.Or(w.complaint, w.line), "…"), 600)
}

// Output implements [exact.Pod].
func (p *pod) Output(text []byte) (shown bool) {
	p.said.note(string(text), false)
	return p.process.Logger().Enabled()
}

// noteError keeps an error that the calling goroutine logs, if it is a pod's.
func noteError(err error, message string) {
	p := currentPod()
	if p == nil {
		return
	}
	text := message
	if err == nil {
		err = errors.New(strings.TrimSpace(message))
	} else if text = err.Error(); message != "" {
		text = message + ": " + text
	}
	p.said.note(text, true)
	if !exact.Active() && p.ctx.Err() == nil && calledUnder("github.com/reconsim/reconsim/internal/host.(*pod).run") {
		fmt.Fprintf(os.Stderr, "%s: %s\n", p.process.Name(), text) // os.Exit may follow, and would end the process without a word.
	}
	defer p.lock()()
	if pass := engine.CurrentPass(); p.failures[pass] != nil {
		p.failures[pass] = err
	}
}

// klogLines passes on what klog has formatted. Left to itself, klog would log a fatal error as information.
func klogLines(to logr.Logger) func(line []byte) {
	return func(line []byte) {
		switch header, message, hasHeader := strings.Cut(strings.TrimSuffix(string(line), "\n"), "] "); {
		case !hasHeader: // The program has set -skip_headers.
			to.Info(header)
		case strings.HasPrefix(header, "E"), strings.HasPrefix(header, "F"):
			to.Error(nil, message)
		default:
			to.Info(message)
		}
	}
}

// errorSink tells noteError of each error that is logged.
type errorSink struct{ logr.LogSink }

func (s errorSink) Error(err error, message string, values ...any) {
	s.LogSink.Error(err, message, values...)
	noteError(err, message)
}

func (s errorSink) WithValues(values ...any) logr.LogSink {
	return errorSink{s.LogSink.WithValues(values...)}
}
func (s errorSink) WithName(name string) logr.LogSink { return errorSink{s.LogSink.WithName(name)} }
