package probe

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

// fakePod notes what it is asked.
type fakePod struct {
	exact.Pod
	root   string
	asked  []string
	closed []exact.Channel
}

func (p *fakePod) note(what ...any) { p.asked = append(p.asked, fmt.Sprint(what...)) }

func (p *fakePod) Exit(status int)                      { p.note("exit ", status); runtime.Goexit() }
func (p *fakePod) Panicked(value any)                   { p.note("panic ", value) }
func (p *fakePod) Hostname() string                     { return "pod" }
func (p *fakePod) LookupEnv(key string) (string, bool)  { return "own " + key, true }
func (p *fakePod) Environ() []string                    { return nil }
func (p *fakePod) Output(text []byte) bool              { p.note(string(text)); return false }
func (p *fakePod) Notify(chan<- os.Signal, []os.Signal) { p.note("notify") }
func (p *fakePod) Refuse(string) error                  { return errRefused }
func (p *fakePod) Closing(c exact.Channel) bool         { p.closed = append(p.closed, c); return true }

func (p *fakePod) Listen(string, string) (net.Listener, error) { return nil, errDialed }

func (p *fakePod) Path(name string, _ bool) string {
	if filepath.Dir(name) != "/pod" {
		return name
	}
	return filepath.Join(p.root, filepath.Base(name))
}

var early = make(chan struct{})

func TestAPodStandsInForTheSystem(t *testing.T) {
	pod := &fakePod{root: t.TempDir()}
	var inside atomic.Bool
	exact.HostPods(func() exact.Pod {
		if inside.Load() {
			return pod
		}
		return nil
	})
	var host, variable string
	var failures []error
	synctest.Test(t, func(*testing.T) {
		exact.Seed(0)
		inside.Store(true)
		defer inside.Store(false)
		for _, run := range []func(){
			func() { os.Exit(3) },
			func() {
				defer pod.note("deferred")
				panic("lost")
			},
			func() { fmt.Fprint(os.Stderr, "said") },
			func() { signal.Notify(make(chan os.Signal, 1), os.Interrupt) },
			func() { close(early); pod.closed[0].Reopen(); close(early); close(make(chan int)) },
		} {
			go run()
			synctest.Wait()
		}
		host, _ = os.Hostname()
		variable = os.Getenv("HOME")
		_, listened := net.Listen("tcp", "127.0.0.1:0")
		_, bound := net.ListenPacket("udp", "127.0.0.1:0")
		failures = []error{listened, bound, exec.Command(os.Args[0], "-test.run=^$").Run(), os.WriteFile("/pod/file", nil, 0o600)}
	})
	if want := []string{"exit 3", "deferred", "panic lost", "said", "notify"}; !slices.Equal(pod.asked, want) {
		t.Errorf("the pod was asked %q, want %q", pod.asked, want)
	}
	if host != "pod" || variable != "own HOME" || len(pod.closed) != 2 {
		t.Errorf("the host is %q, HOME is %q, and %d closings were seen", host, variable, len(pod.closed))
	}
	for i, want := range []error{errDialed, errRefused, errRefused, nil} {
		if !errors.Is(failures[i], want) {
			t.Errorf("call %d gave %v, want %v", i, failures[i], want)
		}
	}
	if _, err := os.Stat(filepath.Join(pod.root, "file")); err != nil {
		t.Error(err)
	}
}
