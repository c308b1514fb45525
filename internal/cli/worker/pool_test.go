package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/cputime"
)

const orphanTest = "WORKER_TEST_PARENT"

func TestMain(m *testing.M) {
	switch {
	case IsChild():
		Serve(obey)
	case os.Getenv(orphanTest) != "":
		pool := NewPool[string, int](Options{Size: 1, Timeout: time.Minute, Output: os.Stdout})
		_, _ = pool.Do(context.Background(), "hold the test's pipe")
	}
	os.Exit(m.Run())
}

func obey(order string) (pid int, last bool) {
	switch order {
	case "print":
		fmt.Println(`{"Response": -1}`)
	case "panic":
		go panic("on purpose")
		time.Sleep(time.Hour)
	case "fatal":
		new(sync.Mutex).Unlock()
	case "exit":
		fmt.Println("goodbye")
		os.Exit(0)
	case "be killed":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "hold the test's pipe":
		if _, err := os.OpenFile(os.Getenv(orphanTest), os.O_WRONLY, 0); err == nil {
			fmt.Println("holding")
		}
		spin()
	case "compute":
		for until := cputime.Used() + 100*time.Millisecond; cputime.Used() < until; {
			_ = until
		}
	case "block":
		time.Sleep(time.Hour)
	case "spin":
		spin()
	}
	return os.Getpid(), order == "retire"
}

func spin() {
	for start := time.Now(); time.Since(start) < time.Minute; {
		_ = start
	}
}

func newPool(t *testing.T, size int, timeout time.Duration) *Pool[string, int] {
	pool := NewPool[string, int](Options{Size: size, Timeout: timeout})
	t.Cleanup(pool.Close)
	return pool
}

func do(t *testing.T, pool *Pool[string, int], order string) int {
	t.Helper()
	pid, err := pool.Do(t.Context(), order)
	if err != nil || pid <= 0 {
		t.Errorf("%s: got %d, %v", order, pid, err)
	}
	return pid
}

func TestAChildIsReusedWhateverItPrints(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	if first, second := do(t, pool, "print"), do(t, pool, "print"); first != second || first == os.Getpid() {
		t.Errorf("process %d was answered by %d and %d", os.Getpid(), first, second)
	}
}

func TestARetiredChildIsReplaced(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	if first := do(t, pool, "retire"); first == do(t, pool, "") || syscall.Kill(first, 0) == nil {
		t.Errorf("process %d lives on", first)
	}
}

func TestADeathIsAttributedToItsRequest(t *testing.T) {
	pool := newPool(t, 2, time.Minute)
	var requests sync.WaitGroup
	for order, fits := range map[string]func(*Death) bool{
		"panic":     func(d *Death) bool { return strings.HasPrefix(d.Crash, "panic: on purpose") },
		"fatal":     func(d *Death) bool { return d.Crash != "" && strings.Contains(d.Output, "unlock of unlocked mutex") },
		"exit":      func(d *Death) bool { return d.Status == "exit status 0" && d.Crash == "" && d.Output == "goodbye\n" },
		"be killed": func(d *Death) bool { return d.Killed },
	} {
		requests.Go(func() { do(t, pool, "") })
		requests.Go(func() {
			_, err := pool.Do(t.Context(), order)
			if death, ok := errors.AsType[*Death](err); !ok || death.Hung || !fits(death) {
				t.Errorf("%s: got %#v", order, err)
			}
		})
	}
	requests.Wait()
	do(t, pool, "")
}

func TestAHungChildShowsItsStacks(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	do(t, pool, "")
	pool.options.Timeout = 500 * time.Millisecond
	_, err := pool.Do(t.Context(), "spin")
	if death, ok := errors.AsType[*Death](err); !ok || !death.Hung || !strings.Contains(death.Crash, "worker.obey") {
		t.Errorf("got %#v", err)
	}
}

func TestWaitingForAProcessorDoesNotCountTowardsTheTimeout(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	pid := do(t, pool, "")
	pool.options.Timeout = 500 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	var starver sync.WaitGroup
	starver.Go(func() {
		for ctx.Err() == nil {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
			time.Sleep(90 * time.Millisecond)
			_ = syscall.Kill(pid, syscall.SIGCONT)
			time.Sleep(10 * time.Millisecond)
		}
	})
	do(t, pool, "compute")
	cancel()
	starver.Wait()
}

func TestABlockedChildTimesOutInRealTime(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	do(t, pool, "")
	pool.options.Timeout = 500 * time.Millisecond
	began := time.Now()
	_, err := pool.Do(t.Context(), "block")
	if death, ok := errors.AsType[*Death](err); !ok || !death.Hung || time.Since(began) >= backstop*pool.options.Timeout {
		t.Errorf("got %#v after %v", err, time.Since(began))
	}
}

func TestCancellingEndsTheChild(t *testing.T) {
	pool := newPool(t, 1, time.Minute)
	pid := do(t, pool, "")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := pool.Do(ctx, "spin"); !errors.Is(err, context.DeadlineExceeded) || syscall.Kill(pid, 0) == nil {
		t.Errorf("got %v, and process %d may live on", err, pid)
	}
}

func TestABusyChildDoesNotOutliveAKilledParent(t *testing.T) {
	fifo := t.TempDir() + "/held"
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), orphanTest+"="+fifo)
	out, err := parent.StdoutPipe()
	if err = errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "holding\n" {
		t.Errorf("the child printed %q", line)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	_ = held.SetDeadline(time.Now().Add(20 * time.Second))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child still holds its pipe: %v", err)
	}
}
