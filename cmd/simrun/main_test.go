package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/sim"
	"github.com/reconsim/reconsim/sim/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"simrun": main,
		// own is a user's simrun, with controllers that misbehave.
		"own": func() { cli.Main(append(bundled.Options(), misbehaving()...)...) },
		// shop stands for what simrun builds in a project.
		"shop": func() { cli.Main(sim.Main("operator", shopMain)) },
	})
}

var update = flag.Bool("update", false, "rewrite the files that the scripts compare with")

func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// Under nohup the commands would inherit an ignored SIGHUP. One that is handled here is the default for them.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("KUBECTL", filepath.Join(assets, "kubectl"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Condition: func(name string) (bool, error) {
			_, noFullDevice := os.Stat("/dev/full")
			holds, known := map[string]bool{"exact": exact.Active(), "kubectl": assets != "", "devfull": noFullDevice == nil}[name]
			if !known {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return holds, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "printed": printed, "await": await, "repeat": repeat, "truncate": truncate, "usego": useGo,
		},
	})
}

// exits CODE PROGRAM ARG... runs a program and requires its exit code, and that Go did not panic in it.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
	if code == 2 && strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("the exit code is that of a Go panic")
	}
}

// printed CODE gives a shell the last command that the last program printed.
func printed(ts *testscript.TestScript, _ bool, args []string) {
	command := ""
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if program, _, _ := strings.Cut(strings.TrimSpace(line), " "); program == "simrun" || filepath.Base(program) == "own" {
			command = line
		}
	}
	if command == "" {
		ts.Fatalf("no command was printed")
	}
	exits(ts, false, []string{args[0], "bash", "-c", command})
}

// await GLOB waits for a background program to write a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for range 3000 {
		if files, _ := filepath.Glob(ts.MkAbs(args[0])); len(files) > 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	ts.Fatalf("%s did not appear", args[0])
}

// repeat FILE COUNT TEXT appends Go-quoted text to a file, for input that a script cannot spell.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, badCount := strconv.Atoi(args[1])
	text, badText := strconv.Unquote(`"` + args[2] + `"`)
	before, _ := os.ReadFile(ts.MkAbs(args[0]))
	ts.Check(errors.Join(badCount, badText, os.WriteFile(ts.MkAbs(args[0]), append(before, strings.Repeat(text, count)...), 0o644)))
}

// truncate FILE SIZE sets a file's size, or with a negative SIZE cuts off that many bytes.
func truncate(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	if size < 0 {
		size += int64(len(ts.ReadFile(args[0])))
	}
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}

// usego lets the script's go command share the caches of this one.
func useGo(ts *testscript.TestScript, _ bool, _ []string) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE", "GOPATH", "GOFLAGS", "GOTOOLCHAIN", "GOROOT"} {
		ts.Setenv(name, os.Getenv(name))
	}
}
