package bubble

import (
	"strings"
	"testing"
)

func TestHeadersOfEachReleaseAreRead(t *testing.T) {
	idle := Goroutine{State: "sleep", Owner: "0.1", durable: true, bubble: "3"}
	for line, want := range map[string]Goroutine{
		`goroutine 7 [sleep (durable), synctest bubble 3 labels:{"reconsim": "0.1"}]:`:              idle,
		`goroutine 7 [sleep (durable), synctest bubble 3] {reconsim: 0.1}:`:                         idle,
		`goroutine 7 [sleep (scan) (durable), 2 minutes, synctest bubble 3] {reconsim: 0.1}:`:       idle,
		`goroutine 7 gp=0x1 m=nil [sleep (durable), synctest bubble 3] {a: "]:", reconsim: 0.1}:`:   idle,
		`goroutine 7 [sleep (durable), synctest bubble 3 labels:{"a": "] {", "reconsim": "0.1"}]:`:  idle,
		`goroutine 7 [sleep (durable), locked to thread, synctest bubble 3] {reconsim: 0.1, z: 1}:`: idle,

		`goroutine 7 [select (no cases)] {reconsim: "a, \"b\""}:`: {State: "select (no cases)", Owner: `a, "b"`},
		`goroutine 7 [sync.Mutex.Lock, synctest bubble 3]:`:       {State: "sync.Mutex.Lock", bubble: "3"},
	} {
		want.trace = line
		if got, ok := parse(line); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func rewriteDumps(t *testing.T, old, new string) {
	stock := dumpStacks
	t.Cleanup(func() { dumpStacks = stock })
	dumpStacks = func(all bool) string { return strings.ReplaceAll(stock(all), old, new) }
}

func TestAGoWithOtherDumpsIsRefused(t *testing.T) {
	if err := checkDumps(); err != nil {
		t.Fatal(err)
	}
	for old, new := range map[string]string{
		"goroutine ": "thread ", ":\n": " ->\n", "synctest bubble": "group", " (durable)": " (idle)",
		"sync.Mutex.Lock": "mutex", "0.1": "", "\n\t": "\n  ",
	} {
		t.Run(old, func(t *testing.T) {
			rewriteDumps(t, old, new)
			if err := checkDumps(); err == nil || !strings.Contains(err.Error(), "GOTOOLCHAIN") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestALeakThatCannotBeReadIsNotLost(t *testing.T) {
	rewriteDumps(t, "[select (no cases)", "<select")
	left := Run(start, Settings{}, func(*Bubble) { go func() { select {} }() })
	if left.Unread == nil {
		t.Errorf("got %+v", left)
	}
}
