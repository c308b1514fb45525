// Package worker answers requests in child processes, so that code which panics,
// exits or spins costs one request and not the program.
//
// A child is this same executable, started again with a variable set. It talks
// over two pipes of its own, so it may print what it likes, and it exits when its
// parent goes, however that happens.
package worker

import (
	"context"
	"fmt"
	"io"
	"time"
)

// Options configure a [Pool].
type Options struct {
	// Size is the most children at a time. They start when they are first needed.
	Size int
	// Timeout bounds one request. Time in which its child waits for a processor does not count.
	Timeout time.Duration
	// Output, if set, receives what the children print, and must be safe for concurrent use.
	Output io.Writer
}

// Pool hands each request to an idle child. Requests and responses travel as JSON.
type Pool[Request, Response any] struct {
	options Options
	// idle holds a slot for each child that is not busy: nil, if it is yet to start.
	idle chan *child
}

// Death is the error for a request that its child did not survive.
type Death struct {
	// Hung is set if the child was ended for passing the timeout.
	Hung bool
	// Killed is set if something else killed it, as a kernel that is out of memory does.
	Killed bool
	// Status is how it ended, such as "exit status 2".
	Status string
	// Crash is the Go runtime's report of a panic or a fatal error, or the stacks of a hung child.
	Crash string
	// Output is the end of what it printed.
	Output string
}

func (d *Death) Error() string { return fmt.Sprintf("the worker process died (%s)", d.Status) }

// NewPool returns a pool, which must be closed.
func NewPool[Request, Response any](options Options) *Pool[Request, Response] {
	p := &Pool[Request, Response]{options: options, idle: make(chan *child, options.Size)}
	for range options.Size {
		p.idle <- nil
	}
	return p
}

// Do waits for an idle child and returns its response. If the child dies or hangs,
// the error is a [*Death], and another child takes its place.
func (p *Pool[Request, Response]) Do(ctx context.Context, request Request) (response Response, err error) {
	var c *child
	select {
	case c = <-p.idle:
	case <-ctx.Done():
		return response, ctx.Err()
	}
	defer func() { p.idle <- c }()
	if err := ctx.Err(); err != nil {
		return response, err
	}
	if c != nil && c.exited() {
		c.stop()
		c = nil
	}
	if c == nil {
		if c, err = startChild(p.options); err != nil {
			return response, fmt.Errorf("starting a worker process: %w", err)
		}
	}
	answer := reply{Response: &response}
	err = c.exchange(ctx, p.options.Timeout, request, &answer)
	if err != nil || answer.Last {
		c.stop()
		c = nil
	}
	return response, err
}

// Close waits for the requests under way and ends every child.
func (p *Pool[Request, Response]) Close() {
	for range p.options.Size {
		if c := <-p.idle; c != nil {
			c.stop()
		}
	}
}
