package bubble

import (
	cryptorand "crypto/rand"
	"math/rand"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSleepEndsWhenAGoroutineWakesIt(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var slept time.Duration
	left := Run(start, Settings{}, func(b *Bubble) {
		time.AfterFunc(time.Minute, b.Wake)
		b.Quiet()
		for range 1000 {
			if b.Sleep(time.Hour); time.Since(start) > 0 {
				break
			}
		}
		slept = time.Since(start)
	})
	if slept != time.Minute || len(left.Leaked) != 0 {
		t.Errorf("slept %v and leaked %v, want a minute and nothing", slept, left.Leaked)
	}
}

func TestALockTakenDuringSleepEndsIt(t *testing.T) {
	if exact.Active() {
		t.Skip("the exact runtime lets time pass")
	}
	var rests []Rest
	var frozenAt time.Duration
	left := Run(start, Settings{}, func(b *Bubble) {
		var mu sync.Mutex
		mu.Lock()
		time.AfterFunc(time.Second, func() { mu.Lock(); defer mu.Unlock() })
		for b.Quiet() == Idle && time.Since(start) < time.Hour {
			b.Sleep(time.Hour)
		}
		rests, frozenAt = append(rests, b.Quiet()), time.Since(start)
		mu.Unlock()
		rests = append(rests, b.Quiet())
		time.Sleep(time.Hour)
	})
	if !slices.Equal(rests, []Rest{Locked, Idle}) || frozenAt != time.Second || len(left.Leaked) != 0 {
		t.Errorf("got rests %v at %v and leaks %v, want locked at 1s and then idle", rests, frozenAt, left.Leaked)
	}
}

func waitForEver() { <-make(chan int) }

func TestALeakIsNamedWithItsOwner(t *testing.T) {
	left := Run(start, Settings{}, func(*Bubble) {
		go func() {
			NewOwner("web", 0).Mark(nil)
			go waitForEver()
		}()
	})
	if len(left.Leaked) != 1 || left.Leaked[0].Owner != "web" || !strings.Contains(left.Leaked[0].trace, "waitForEver") {
		t.Errorf("leaked %+v, want waitForEver of web", left.Leaked)
	}
}

func TestRandomnessFollowsTheSeedAndIsGivenBack(t *testing.T) {
	type drawn struct {
		number             int64
		name, id, password string
	}
	draw := func() drawn { return drawn{rand.Int63(), utilrand.String(12), uuid.NewString(), cryptorand.Text()} }
	allDiffer := func(a, b drawn) bool {
		return a.number != b.number && a.name != b.name && a.id != b.id && a.password != b.password
	}
	debug := os.Getenv("GODEBUG")
	first, afterFirst := inRun(1, draw), draw()
	second, afterSecond := inRun(1, draw), draw()
	if first != second || !allDiffer(first, inRun(2, draw)) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 gave %v", first, second, inRun(2, draw))
	}
	if !allDiffer(afterFirst, afterSecond) || os.Getenv("GODEBUG") != debug {
		t.Errorf("after the runs: drew %v and %v, GODEBUG=%q", afterFirst, afterSecond, os.Getenv("GODEBUG"))
	}
}
