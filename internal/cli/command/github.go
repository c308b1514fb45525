package command

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/reconsim/reconsim/internal/report"
)

// tellGitHub writes annotations and the step's summary, if this is a step of GitHub Actions.
func tellGitHub(a *app, results []report.Result, stdoutTaken bool) error {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	results = slices.Clone(results)
	for i := range results {
		results[i].Path = inWorkspace(results[i].Path)
	}
	if stdoutTaken {
		report.Annotations(os.Stderr, results, sourceFile) // the runner reads both streams
	} else {
		report.Annotations(a.out, results, sourceFile)
	}
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(report.StepSummary(summary, results), summary.Close())
}

// sourceFile finds a controller's file in the module that the command is run in, or returns "".
func sourceFile(file string) string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(folder, file)); err != nil {
			break
		}
		if path := inWorkspace(filepath.Join(folder, file)); !filepath.IsAbs(path) {
			return path
		}
		return file
	}
	return ""
}

// inWorkspace gives a path from the repository's root, which is where GitHub looks for an annotation's file.
func inWorkspace(path string) string {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path)
		linked, _ := filepath.EvalSymlinks(path)
		return cmp.Or(linked, path)
	}
	workspace := os.Getenv("GITHUB_WORKSPACE")
	if workspace == "" || path == "" {
		return path
	}
	if inside, err := filepath.Rel(resolve(workspace), resolve(path)); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
}
