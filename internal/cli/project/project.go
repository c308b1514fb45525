// Package project finds the Go module that "simrun init" has set up, and builds a simrun with its controllers.
package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// ScenarioDir is where a project keeps its scenarios, and so what marks a module as one.
	ScenarioDir = "test/simulation/scenarios"
	// GlueFile, in the operator's main package, holds the test [GlueTest], which calls cli.Test.
	GlueFile = "simulation_test.go"
	// GlueTest is the test inside which the project's simrun runs.
	GlueTest = "TestSimulation"
	// ownCommand is a main package that calls cli.Main, which a project may have in place of the glue.
	ownCommand = "cmd/simrun"
)

// Project is a Go module with scenarios.
type Project struct {
	// Dir holds go.mod. It is relative to the working folder if the folder given to [Find] was.
	Dir string
}

// Scenarios returns the folder of the project's scenarios.
func (p Project) Scenarios() string { return filepath.Join(p.Dir, ScenarioDir) }

// Find returns the project that dir is in, or else the only one in a folder of dir.
func Find(dir string) (Project, bool) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, false
	}
	for up := range strings.Count(absolute, string(filepath.Separator)) + 1 {
		if p := (Project{filepath.Join(dir, strings.Repeat("../", up))}); p.exists() {
			return p, true
		}
	}
	// An operator is often one module of several in a repository.
	var below []Project
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if p := (Project{filepath.Join(dir, entry.Name())}); p.exists() {
			below = append(below, p)
		}
	}
	if len(below) != 1 {
		return Project{}, false
	}
	return below[0], true
}

func (p Project) exists() bool { return has(p.Dir, "go.mod") && has(p.Dir, ScenarioDir) }

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// Glue returns the folder, relative to Dir, of the package that calls cli.Test in its [GlueFile]. It is "" if none does.
func (p Project) Glue() (string, error) {
	var found []string
	err := fs.WalkDir(os.DirFS(p.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission):
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (isIgnored(entry.Name()) || has(filepath.Join(p.Dir, path), "go.mod")):
			return fs.SkipDir
		case entry.Name() == GlueFile && FileHas(filepath.Join(p.Dir, path), "cli.Test("):
			found = append(found, filepath.Dir(path))
		}
		return nil
	})
	if err != nil || found == nil {
		return "", err
	}
	if len(found) > 1 {
		return "", fmt.Errorf("both %s and %s call cli.Test in a %s, and simrun builds one; rename the other file", found[0], found[1], GlueFile)
	}
	return found[0], nil
}

// HasOwnCommand reports whether the project has a simrun of its own, as earlier releases set up.
func (p Project) HasOwnCommand() bool { return has(p.Dir, ownCommand) }

// isIgnored reports whether a folder holds none of the module's own packages.
func isIgnored(name string) bool {
	return strings.ContainsAny(name[:1], "._") || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)
}

// FileHas reports whether a file can be read, and holds the text.
func FileHas(path, text string) bool {
	data, _ := os.ReadFile(path)
	return bytes.Contains(data, []byte(text))
}
