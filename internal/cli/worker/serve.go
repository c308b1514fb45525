package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/cputime"
)

const childVariable = "RECONSIM_WORKER"

// The child's descriptors, in the order of exec.Cmd.ExtraFiles.
const (
	requestsFD = 3 + iota
	repliesFD
	crashFD
)

type order[Request any] struct {
	Request Request
	Timeout time.Duration
}

type reply struct {
	// Response is whatever the handler returned. It is decoded into the pointer that it holds.
	Response any
	// TimedOut is sent in its place by a child whose handler is still at work.
	TimedOut bool
	// Last asks for this child to be replaced.
	Last bool
}

// IsChild reports whether a [Pool] started this process. A program that makes a pool asks first
// thing, and if so calls [Serve].
func IsChild() bool { return os.Getenv(childVariable) != "" }

// Serve answers the parent's requests, one at a time, and exits when the parent
// hangs up. If handle returns last, the process is not used again.
func Serve[Request, Response any](handle func(Request) (response Response, last bool)) {
	// Programs that the handler starts are not workers.
	must(os.Unsetenv(childVariable))
	for fd := requestsFD; fd <= crashFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	must(debug.SetCrashOutput(os.NewFile(crashFD, "crash"), debug.CrashOptions{}))
	// Waiting in the poller keeps the reader off the processor that the handler needs.
	must(syscall.SetNonblock(requestsFD, true))

	requests := make(chan order[Request])
	go func() {
		decoder := json.NewDecoder(os.NewFile(requestsFD, "requests"))
		for {
			var request order[Request]
			err := decoder.Decode(&request)
			if errors.Is(err, io.EOF) {
				os.Exit(0) // even in the middle of a request: nobody is waiting for it
			}
			must(err)
			requests <- request
		}
	}()
	replies := json.NewEncoder(os.NewFile(repliesFD, "replies"))
	for request := range requests {
		stop := cputime.AfterFunc(request.Timeout, func() { must(replies.Encode(reply{TimedOut: true})) })
		response, last := handle(request.Request)
		stop()
		must(replies.Encode(reply{Response: response, Last: last}))
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(2)
	}
}
