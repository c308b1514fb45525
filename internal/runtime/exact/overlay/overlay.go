// Package overlay holds the patch that makes Go's runtime exact, and runs the go
// command with it. The patch is applied to copies of the user's own Go sources,
// which "go build -overlay" then reads in place of the originals.
package overlay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// toolchain is what "go env" says of the Go that would build the user's code.
type toolchain struct{ GOROOT, GOVERSION, GOMODCACHE, GOFLAGS string }

// Command returns "go verb args..." with the exact runtime, to be run in dir.
// It keeps the patched sources under the user's cache folder.
func Command(ctx context.Context, dir, verb string, args ...string) (*exec.Cmd, error) {
	chdir, args := cutChdir(args)
	tools, err := findToolchain(ctx, dir, chdir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(append(strings.Fields(tools.GOFLAGS), args...), isOverlayFlag) {
		return nil, errors.New("the exact runtime is an overlay, and go takes only one: leave out -overlay")
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	goroot, file, err := tools.prepare(filepath.Join(cache, "reconsim", "exact"))
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(goroot, "bin", "go"), slices.Concat([]string{verb}, chdir, []string{"-overlay=" + file}, args)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOROOT="+goroot, "GOTOOLCHAIN=local")
	return cmd, nil
}

// cutChdir splits off a -C flag, which go accepts only in first place.
func cutChdir(args []string) (chdir, rest []string) {
	switch {
	case len(args) > 1 && args[0] == "-C":
		return args[:2], args[2:]
	case len(args) > 0 && strings.HasPrefix(args[0], "-C="):
		return args[:1], args[1:]
	}
	return nil, args
}

func isOverlayFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return name == "-overlay" || name == "--overlay"
}

func findToolchain(ctx context.Context, dir string, chdir []string) (toolchain, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"env"}, chdir, []string{"-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS"})...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return toolchain{}, fmt.Errorf("go env: %w %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	var tools toolchain
	return tools, json.Unmarshal(out, &tools)
}

// prepare writes the overlay under cache unless it is there. It returns the
// GOROOT to build with and the file to give to -overlay.
func (t toolchain) prepare(cache string) (goroot, file string, err error) {
	release, _, _ := strings.Cut(t.GOVERSION, " ")
	if !slices.Contains(languageVersions, version.Lang(release)) {
		return "", "", fmt.Errorf("the exact runtime knows %s.x, and this is %s; "+
			"use plain go test, or set GOTOOLCHAIN to one of those",
			strings.Join(languageVersions, ".x and "), t.GOVERSION)
	}
	files, err := patch(filepath.Join(t.GOROOT, "src"))
	if err != nil {
		return "", "", fmt.Errorf("the exact runtime does not fit the sources of %s in %s: %w; plain go test still works", t.GOVERSION, t.GOROOT, err)
	}

	sum := sha256.New()
	fmt.Fprintln(sum, t.GOROOT, t.GOMODCACHE)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(sum, name, files[name])
	}
	home := filepath.Join(cache, fmt.Sprintf("%s-%x", release, sum.Sum(nil)[:8]))
	goroot, file = t.GOROOT, filepath.Join(home, "overlay.json")
	// Go refuses to overlay files in the module cache, where downloaded toolchains
	// live, so those are reached through a link.
	if rel, err := filepath.Rel(t.GOMODCACHE, t.GOROOT); err == nil && filepath.IsLocal(rel) {
		goroot = filepath.Join(home, "goroot")
	}
	if _, err := os.Stat(file); err == nil {
		return goroot, file, nil
	}
	if err := t.write(home, goroot, files); err != nil {
		// Another process may have got there first.
		if _, missing := os.Stat(file); missing != nil {
			return "", "", fmt.Errorf("writing the exact runtime: %w", err)
		}
	}
	return goroot, file, nil
}

// write makes the folder home, whole or not at all.
func (t toolchain) write(home, goroot string, files map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(home), "staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	if goroot != t.GOROOT {
		if err := os.Symlink(t.GOROOT, filepath.Join(staging, filepath.Base(goroot))); err != nil {
			return err
		}
	}
	replace := map[string]string{}
	for name, text := range files {
		flat := strings.ReplaceAll(name, "/", "-")
		replace[filepath.Join(goroot, "src", name)] = filepath.Join(home, flat)
		if err := os.WriteFile(filepath.Join(staging, flat), []byte(text), 0o644); err != nil {
			return err
		}
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staging, "overlay.json"), index, 0o644); err != nil {
		return err
	}
	return os.Rename(staging, home)
}
