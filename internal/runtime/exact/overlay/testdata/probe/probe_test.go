// Package probe tests the patched runtime from within. It is run by the tests of package overlay.
package probe

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

func inRun[T any](t *testing.T, seed int64, f func() T) (result T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(*testing.T) {
		exact.Seed(seed)
		result = f()
	})
	return result
}

func numbered(n int) map[string]int {
	m := map[string]int{}
	for _, i := range rand.Perm(n) {
		m[fmt.Sprint("key-", i)] = i
	}
	return m
}

func keysOf[K comparable, V any](m map[K]V) string { return fmt.Sprint(slices.Collect(maps.Keys(m))) }

var madeOutside = numbered(3000)

type name struct{ namespace, name string }

func (n name) String() string { return n.name }

var sources = map[string]func() string{
	"small map":        func() string { return keysOf(numbered(5)) },
	"large map":        func() string { return keysOf(numbered(100)) },
	"map made outside": func() string { return keysOf(madeOutside) },
	"reflected map":    func() string { return fmt.Sprint(reflect.ValueOf(madeOutside).MapKeys()) },
	"composite keys": func() string {
		structs, values, stringers := map[name]bool{}, map[any]bool{}, map[fmt.Stringer]bool{}
		for key, i := range numbered(20) {
			structs[name{"a", key}], values[[2]int{i}], stringers[name{"a", key}] = true, true, true
		}
		return keysOf(structs) + keysOf(values) + keysOf(stringers)
	},
	"a few pointer keys": func() (order string) {
		m := map[*int]bool{}
		for i := range 8 {
			m[&i] = true
		}
		for p := range m {
			order += fmt.Sprint(*p)
		}
		return order
	},
	"sync.Map": func() (order string) {
		var m sync.Map
		for key := range numbered(20) {
			m.Store(key, nil)
		}
		for key := range m.Range {
			order += key.(string)
		}
		return order
	},
	"select": func() (order string) {
		ready := make(chan struct{})
		close(ready)
		for range 32 {
			select {
			case <-ready:
				order += "a"
			case <-ready:
				order += "b"
			}
		}
		return order
	},
	"timer ties": func() (order string) {
		woke := make(chan int, 16)
		for i := range 8 {
			go func() { time.Sleep(time.Second); woke <- i }()
			time.AfterFunc(time.Second, func() { woke <- 8 + i })
		}
		for range 16 {
			order += fmt.Sprint(<-woke, " ")
		}
		return order
	},
	"math/rand/v2": func() string { return fmt.Sprint(rand.Uint64(), rand.Float64()) },
}

func TestChanceFollowsTheSeed(t *testing.T) {
	for name, source := range sources {
		seen := map[string]bool{}
		for seed := range int64(20) {
			first := inRun(t, seed, source)
			if second := inRun(t, seed, source); first != second {
				t.Errorf("%s: seed %d gave two results", name, seed)
			}
			seen[first] = true
		}
		if len(seen) < 15 {
			t.Errorf("%s: 20 seeds gave only %d results", name, len(seen))
		}
	}
}

func TestProcessesAgree(t *testing.T) {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		fmt.Fprint(sum, inRun(t, 7, sources[name]))
	}
	digest := fmt.Sprintf("%x", sum.Sum(nil))
	if os.Getenv("PROBE_CHILD") != "" {
		fmt.Println(digest)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^TestProcessesAgree$")
	child.Env = append(os.Environ(), "PROBE_CHILD=1")
	if out, err := child.Output(); err != nil || !strings.Contains(string(out), digest) {
		t.Errorf("another process printed %q (%v), want %s", out, err, digest)
	}
}

func TestEarlierWorkDoesNotShiftMapOrder(t *testing.T) {
	order := sources["large map"]
	after := inRun(t, 3, func() string {
		go keysOf(numbered(50))
		keysOf(numbered(100))
		runtime.GC()
		return order()
	})
	if after != inRun(t, 3, order) {
		t.Error("the order changed")
	}
}

func TestOnlyOddSeedsReorderAsTimePasses(t *testing.T) {
	for seed, want := range []bool{false, true, false, true} {
		got := inRun(t, int64(seed), func() bool {
			first := keysOf(madeOutside)
			time.Sleep(time.Millisecond)
			return first != keysOf(madeOutside)
		})
		if got != want {
			t.Errorf("seed %d: reordered is %v", seed, got)
		}
	}
}

func TestGoroutinesDrawDifferentNumbers(t *testing.T) {
	drawn := inRun(t, 0, func() map[uint64]bool {
		numbers, drawn := make(chan uint64), map[uint64]bool{}
		for range 100 {
			go func() { numbers <- rand.Uint64() }()
			time.AfterFunc(time.Second, func() { numbers <- rand.Uint64() })
		}
		for range 200 {
			drawn[<-numbers] = true
		}
		return drawn
	})
	if len(drawn) != 200 {
		t.Errorf("200 goroutines drew %d numbers", len(drawn))
	}
}

func TestRangeKeepsTheLanguagesRules(t *testing.T) {
	inRun(t, 1, func() any {
		m, yielded := numbered(100), map[string]int{}
		for key, value := range m {
			if len(yielded) == 0 {
				for i := range 2000 {
					m[fmt.Sprint("key-", i)] = -1
				}
				for i := 0; i < 100; i += 2 {
					delete(m, fmt.Sprint("key-", i))
				}
			} else if current, ok := m[key]; !ok || value != current {
				t.Errorf("%s was yielded with %d after it changed", key, value)
			}
			yielded[key]++
		}
		for i := 1; i < 100; i += 2 {
			if n := yielded[fmt.Sprint("key-", i)]; n != 1 {
				t.Errorf("key-%d was yielded %d times", i, n)
			}
		}
		nans := map[float64]int{math.NaN(): 1, math.NaN(): 2, 0: 3}
		if got := slices.Sorted(maps.Values(nans)); !slices.Equal(got, []int{1, 2, 3}) {
			t.Errorf("a map with NaN keys yielded %v", got)
		}
		return nil
	})
}

func TestOtherCodeIsLeftToChance(t *testing.T) {
	for name, source := range sources {
		outside, inBubble := map[string]bool{}, map[string]bool{}
		for range 20 {
			synctest.Test(t, func(*testing.T) { inBubble[source()] = true })
			if name != "timer ties" {
				outside[source()] = true
			}
		}
		if len(outside) == 1 || len(inBubble) == 1 {
			t.Errorf("%s: %d results outside a bubble and %d in a plain one", name, len(outside), len(inBubble))
		}
	}
}

// lockPairs returns pairs of lockers that exclude each other.
func lockPairs() map[string][2]sync.Locker {
	var m sync.Mutex
	var a, b, c sync.RWMutex
	return map[string][2]sync.Locker{
		"mutex":          {&m, &m},
		"writer, writer": {&a, &a},
		"writer, reader": {&b, b.RLocker()},
		"reader, writer": {c.RLocker(), &c},
	}
}

func TestTimePassesWhileWaitingForALock(t *testing.T) {
	for name, pair := range lockPairs() {
		waited := inRun(t, 0, func() time.Duration {
			start := time.Now()
			pair[0].Lock()
			time.AfterFunc(time.Hour, pair[0].Unlock)
			pair[1].Lock()
			defer pair[1].Unlock()
			return time.Since(start)
		})
		if waited != time.Hour {
			t.Errorf("%s: waited %v", name, waited)
		}
	}
}

func TestTimeStandsWhileTheHolderIsOutside(t *testing.T) {
	for name, pair := range lockPairs() {
		pair[0].Lock()
		time.AfterFunc(20*time.Millisecond, pair[0].Unlock)
		waited := inRun(t, 0, func() time.Duration {
			start := time.Now()
			defer time.AfterFunc(time.Hour, func() {}).Stop()
			var waiters sync.WaitGroup
			for range 3 {
				waiters.Go(func() { pair[1].Lock(); pair[1].Unlock() })
			}
			waiters.Wait()
			return time.Since(start)
		})
		if waited != 0 {
			t.Errorf("%s: the clock moved by %v", name, waited)
		}
	}
}

func TestLocksSharedWithTheOutsideExclude(t *testing.T) {
	for name, pair := range lockPairs() {
		var holders [2]atomic.Int32
		hold := func(side int, pause func()) {
			pair[side].Lock()
			holders[side].Add(1)
			pause()
			if holders[1-side].Load() != 0 {
				t.Errorf("%s: both sides hold the lock", name)
			}
			holders[side].Add(-1)
			pair[side].Unlock()
		}
		var outside sync.WaitGroup
		outside.Go(func() {
			for range 500 {
				hold(0, runtime.Gosched)
			}
		})
		inRun(t, 0, func() any {
			var inside sync.WaitGroup
			for range 3 {
				inside.Go(func() {
					for range 200 {
						hold(1, runtime.Gosched)
					}
				})
			}
			inside.Wait()
			return nil
		})
		outside.Wait()
	}
}

func TestALockGoesToItsWaitersInTurn(t *testing.T) {
	order := inRun(t, 0, func() (order string) {
		var m sync.Mutex
		var workers sync.WaitGroup
		for _, worker := range []string{"a", "b", "c"} {
			workers.Go(func() {
				for range 3 {
					m.Lock()
					order += worker
					time.Sleep(time.Second)
					m.Unlock()
				}
			})
			synctest.Wait()
		}
		if m.TryLock() {
			t.Error("TryLock took a held lock")
		}
		workers.Wait()
		if !m.TryLock() {
			t.Error("TryLock refused a free lock")
		}
		return order
	})
	if order != "abcabcabc" {
		t.Errorf("the order was %s", order)
	}
}

func TestLongComputationIsNotPreempted(t *testing.T) {
	var done atomic.Bool
	start := time.Now()
	spin := func(n int) (sum [32]byte) {
		for range n {
			sum = sha256.Sum256(sum[:])
		}
		return sum
	}
	spin(100_000)
	rounds := int(100_000 * 50 * time.Millisecond / time.Since(start))
	start = time.Now()
	overtaken := inRun(t, 0, func() bool {
		go done.Store(true)
		spin(rounds)
		return done.Load()
	})
	// A starved machine may use up even the longer time slice.
	if overtaken && time.Since(start) < 500*time.Millisecond {
		t.Error("another goroutine ran in the middle")
	}
}
