package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// grace is how long a child that is ending has to finish printing.
const grace = 2 * time.Second

// backstop is how many timeouts of real time a child gets that does not keep its own time: it may be stopped, or
// stuck before it serves.
const backstop = 20

// child is the parent's handle on one process.
type child struct {
	cmd      *exec.Cmd
	requests *os.File
	replies  *os.File
	decoder  *json.Decoder
	output   tail
	crash    chan []byte
	done     chan struct{}
}

func startChild(options Options) (_ *child, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var read, write [3]*os.File // requests, replies, the crash report
	defer func() {
		closeAll(read[0], write[1], write[2])
		if err != nil {
			closeAll(write[0], read[1], read[2])
		}
	}()
	for i := range read {
		if read[i], write[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	c := &child{
		cmd:      exec.Command(self),
		requests: write[0],
		replies:  read[1],
		decoder:  json.NewDecoder(read[1]),
		crash:    make(chan []byte, 1),
		done:     make(chan struct{}),
	}
	var output io.Writer = &c.output
	if options.Output != nil {
		output = io.MultiWriter(output, options.Output)
	}
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = output, output, grace
	// With the same arguments, it takes the same way through main as its parent did.
	c.cmd.Args = os.Args
	c.cmd.Env = append(os.Environ(), childVariable+"=1")
	c.cmd.ExtraFiles = []*os.File{read[0], write[1], write[2]}
	// In a group of its own, a child misses the terminal's Ctrl-C, and what it starts can be ended with it.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer read[2].Close()
		report, _ := io.ReadAll(read[2])
		c.crash <- report
	}()
	go func() {
		_ = c.cmd.Wait() // the outcome is in ProcessState
		close(c.done)
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// exchange sends one request and reads its reply. After an error the child must be stopped.
func (c *child) exchange(ctx context.Context, timeout time.Duration, request any, answer *reply) error {
	line, err := json.Marshal(order[any]{request, timeout})
	if err != nil {
		return err
	}
	c.output.reset()
	deadline := time.Now().Add(backstop * min(timeout, math.MaxInt64/backstop))
	if err := errors.Join(c.requests.SetDeadline(deadline), c.replies.SetDeadline(deadline)); err != nil {
		return err
	}
	spare := context.AfterFunc(ctx, func() { c.signal(syscall.SIGKILL) })
	if _, err = c.requests.Write(append(line, '\n')); err == nil {
		err = c.decoder.Decode(answer)
	}
	hung := answer.TimedOut || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case !spare():
		return ctx.Err()
	case hung || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE):
		return c.death(hung)
	}
	return err
}

func (c *child) death(hung bool) *Death {
	if hung {
		c.signal(syscall.SIGQUIT) // makes Go report every goroutine
	}
	select {
	case <-c.done:
	case <-time.After(2 * grace):
		c.signal(syscall.SIGKILL)
		<-c.done
	}
	state := c.cmd.ProcessState
	death := &Death{Hung: hung, Killed: !hung && !state.Exited(), Status: state.String(), Output: c.output.String()}
	select {
	case report := <-c.crash:
		death.Crash = string(report)
	case <-time.After(grace):
	}
	return death
}

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *child) signal(signal syscall.Signal) {
	_ = syscall.Kill(-c.cmd.Process.Pid, signal) // it may have gone already
}

// stop asks the child to exit by closing its requests, and kills it if it does not.
func (c *child) stop() {
	closeAll(c.requests, c.replies)
	select {
	case <-c.done:
	case <-time.After(grace):
		c.signal(syscall.SIGKILL)
		<-c.done
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

const tailBytes = 256 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*tailBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailBytes:]...)
	}
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = t.kept[:0]
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
