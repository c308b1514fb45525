package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"
)

const childVariable = "RECONSIM_WORKER"

// The child's descriptors, in the order of exec.Cmd.ExtraFiles.
const (
	requestsFD = 3 + iota
	repliesFD
	crashFD
)

type reply[Response any] struct {
	Response Response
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

	requests := make(chan Request)
	go func() {
		decoder := json.NewDecoder(os.NewFile(requestsFD, "requests"))
		for {
			var request Request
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
		response, last := handle(request)
		must(replies.Encode(reply[Response]{response, last}))
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(2)
	}
}
