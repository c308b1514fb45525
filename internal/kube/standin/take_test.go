package standin_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
)

const (
	// takes bounds how often one history is played to the real control plane. Its controllers race with their caches
	// and with each other, so a history can have several resting states. The stand-ins' must be one of them.
	takes = 4
	// shortestTake is when an end state is read again, in case it was only a pause.
	shortestTake = 90 * time.Second
)

// take is one playing of a history to the real control plane. What goes wrong in it fails the take and not the test.
type take struct {
	testing.TB
	states []string
	faults []string
}

func (t *take) Error(args ...any) { t.faults = append(t.faults, fmt.Sprint(args...)) }

func (t *take) Fatal(args ...any) {
	t.Error(args...)
	runtime.Goexit()
}

func (t *take) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }

// take plays a history in a new world, and compares its states with those wanted.
func (p *controlPlane) take(tb testing.TB, history func(*world), name string, want []string) *take {
	t := &take{TB: tb}
	real := &realCluster{controlPlane: p, tb: t, world: name, expected: want, patience: stuckLooks}
	w := &world{TB: t, cluster: real, name: name}
	var playing sync.WaitGroup
	playing.Go(func() {
		longEnough := time.After(shortestTake)
		play(w, history)
		<-longEnough
		last := len(want) - 1
		w.states[last] = real.await(w.describe, want[last])
	})
	playing.Wait()
	t.states = w.states
	if diff := difference(transcript(t.states), transcript(want[:len(t.states)])); diff != "" {
		t.Error("-real +simulated:\n", diff)
	}
	return t
}
