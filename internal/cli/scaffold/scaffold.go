// Package scaffold gives an operator its first simulation: a starter scenario that refers to the
// project's own manifests, and a test that runs its real main. It learns the project from
// those manifests, and never replaces a file.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	starterFile    = project.ScenarioDir + "/starter.yaml"
	controllerName = "operator"
)

// Options configure [Init]. Paths are relative to the working folder.
type Options struct {
	// Dir holds the project's go.mod.
	Dir string
	// Manifests, Samples, Main and Deployment replace the search for each.
	Manifests, Samples []string
	Main, Deployment   string
	// Reconsim is the version to require, or the folder of a checkout to use in its place.
	Reconsim string
	Build    project.BuildOptions
	// Out receives a line for each thing that is done.
	Out io.Writer
}

// setup is one run of [Init]. Its own paths are relative to Dir.
type setup struct {
	Options
	module goMod
	// starter is nil if the project has one already.
	starter *starter
}

// Init writes the files that the project lacks, adds reconsim to its go.mod, and runs the starter.
// The outcome is the starter's, but never a pass if the operator did nothing.
func Init(ctx context.Context, options Options) (replay.Outcome, error) {
	s := &setup{Options: options}
	if err := s.write(ctx); err != nil {
		return replay.Invalid, err
	}
	simrun, err := project.Project{Dir: s.Dir}.Build(ctx, s.Build)
	if err != nil {
		return replay.Invalid, errors.Join(err, s.explainBuild(ctx))
	}
	if sc, err := scenarios.Load(s.shown(starterFile)); err == nil { // If not, its run says why.
		simrun = simrun.For(sc)
	}
	return s.try(ctx, simrun.Command)
}

// write makes every choice before it writes the starter and the glue, so that a question leaves neither behind.
func (s *setup) write(ctx context.Context) (err error) {
	if s.module, err = s.readModule(ctx); err != nil {
		return err
	}
	if s.exists(starterFile) {
		if s.Manifests != nil || s.Samples != nil || s.Deployment != "" {
			return fmt.Errorf("%s exists, and is not overwritten; delete it to have it written from these flags", s.shown(starterFile))
		}
		s.say("kept %s, which exists", s.shown(starterFile))
	} else if s.starter, err = s.plan(ctx); err != nil {
		return err
	} else if nested := s.nestedModule(); nested != "" {
		s.Dir = filepath.Join(s.Dir, nested)
		s.say("the operator is in the module in %s", s.Dir)
		return s.write(ctx)
	}
	if err := s.writeGlue(ctx); err != nil {
		return err
	}
	if s.starter != nil {
		s.starter.describe(s)
		if err := s.create(starterFile, s.starter.render()); err != nil {
			return err
		}
	}
	return s.require(ctx)
}

// nestedModule returns the module inside this one that the installation lies in, or "".
func (s *setup) nestedModule() string {
	if s.Manifests != nil || s.Main != "" {
		return ""
	}
	for dir := s.starter.sources[0].Path; dir != "." && filepath.IsLocal(dir); dir = filepath.Dir(dir) {
		if s.exists(filepath.Join(dir, "go.mod")) && s.starter.workload != nil {
			return dir
		}
	}
	return ""
}

func (s *setup) say(format string, args ...any) {
	fmt.Fprintln(s.Out, words.Printable(fmt.Sprintf(format, args...)))
}

// shown gives a path of the project as the user would type it.
func (s *setup) shown(path string) string { return filepath.Join(s.Dir, path) }

// own makes a path that the user typed relative to Dir.
func (s *setup) own(flag, path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	dir, badDir := filepath.Abs(s.Dir)
	path, badPath := filepath.Abs(path)
	if err := cmp.Or(badDir, badPath); err != nil {
		return "", err
	}
	return filepath.Rel(dir, path)
}

func (s *setup) exists(path string) bool {
	_, err := os.Lstat(s.shown(path))
	return err == nil || errors.Is(err, fs.ErrPermission)
}

func (s *setup) create(path string, data []byte) error {
	if s.exists(path) {
		s.say("kept %s, which exists", s.shown(path))
		return nil
	}
	err := wholefile.Put(s.shown(path), data)
	if err == nil {
		s.say("wrote %s", s.shown(path))
	}
	return err
}

// run runs a command in the project and returns what it printed.
func (s *setup) run(ctx context.Context, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = s.Dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
