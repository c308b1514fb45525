package bubble

import (
	"bytes"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/cputime"
)

const testPatience = 300 * time.Millisecond

// compute uses d of processor time. What others use while it is preempted does not count.
func compute(d time.Duration) {
	for last := cputime.Used(); d > 0; {
		now := cputime.Used()
		if now-last < time.Millisecond {
			d -= now - last
		}
		last = now
	}
}

func restAfter(work func()) (rest Rest) {
	Run(start, Settings{}, func(b *Bubble) {
		b.Allow(testPatience - defaultPatience)
		go work()
		rest = b.Quiet()
	})
	return rest
}

// The child gets a tenth of a processor, as under a container's quota.
func TestAComputationOnABusyMachineIsNoHang(t *testing.T) {
	if os.Getenv("RECONSIM_STARVED") != "" {
		if rest := restAfter(func() { compute(testPatience / 3) }); rest != Idle {
			t.Errorf("got rest %v", rest)
		}
		return
	}
	var out bytes.Buffer
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stdout = append(os.Environ(), "RECONSIM_STARVED=1"), &out
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		for child.Process.Signal(syscall.SIGSTOP) == nil {
			time.Sleep(90 * time.Millisecond)
			_ = child.Process.Signal(syscall.SIGCONT)
			time.Sleep(10 * time.Millisecond)
		}
	}()
	if err := child.Wait(); err != nil {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestAComputationBesideOtherTestsIsNoHang(t *testing.T) {
	var done atomic.Bool
	defer done.Store(true)
	for range 3 {
		go func() {
			for !done.Load() {
				compute(time.Millisecond)
			}
		}()
	}
	if rest := restAfter(func() { compute(testPatience / 2) }); rest != Idle {
		t.Errorf("got rest %v", rest)
	}
}

func TestWaitingForTheOutsideIsAHang(t *testing.T) {
	outside := make(chan struct{})
	defer close(outside)
	if rest := restAfter(func() { <-outside }); rest != Hung {
		t.Errorf("got rest %v", rest)
	}
}
