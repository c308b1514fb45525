// Package overlay holds the patch that makes Go's runtime exact, and runs the go
// command with it. The patch is applied to copies of the user's own Go sources and of
// a few libraries, which "go build -overlay" then reads in place of the originals.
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
type toolchain struct{ GOROOT, GOVERSION, GOMODCACHE, GOFLAGS, GOMOD, GOWORK string }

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
	build := build{toolchain: tools, dir: dir, chdir: chdir, flags: append(strings.Fields(tools.GOFLAGS), args...)}
	if file, err = build.addLibraries(ctx, file); err != nil {
		return nil, fmt.Errorf("patching libraries for the exact runtime: %w", err)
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
	names := []string{"-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS", "GOMOD", "GOWORK"}
	out, err := runGo(ctx, dir, slices.Concat([]string{"env"}, chdir, names)...)
	if err != nil {
		return toolchain{}, err
	}
	var tools toolchain
	return tools, json.Unmarshal(out, &tools)
}

func runGo(ctx context.Context, dir string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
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
	files, err := standardLibrary.apply(filepath.Join(t.GOROOT, "src"))
	if err != nil {
		return "", "", fmt.Errorf("the exact runtime does not fit the sources of %s in %s: %w; plain go test still works", t.GOVERSION, t.GOROOT, err)
	}

	home := filepath.Join(cache, release+"-"+digest(files, t.GOROOT, t.GOMODCACHE))
	// Go refuses to overlay files in the module cache, where libraries and downloaded
	// toolchains live, so those are reached through a link.
	goroot, _ = t.outsideModuleCache(home, t.GOROOT)
	placed := map[string]string{}
	for name, text := range files {
		placed[filepath.Join(goroot, "src", name)] = text
	}
	file, err = write(home, index{}, placed, t.GOMODCACHE)
	return goroot, file, err
}

// modulesLink is the name of the link to the module cache.
const modulesLink = "modules"

// outsideModuleCache returns a path to folder that an overlay may name, and whether that is another.
func (t toolchain) outsideModuleCache(home, folder string) (path string, linked bool) {
	if rel, err := filepath.Rel(t.GOMODCACHE, folder); err == nil && filepath.IsLocal(rel) {
		return filepath.Join(home, modulesLink, rel), true
	}
	return folder, false
}

func digest(files map[string]string, more ...string) string {
	sum := sha256.New()
	fmt.Fprintln(sum, more)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(sum, name, files[name])
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// index is the file that -overlay takes.
type index struct{ Replace map[string]string }

// write makes the folder home unless it is there, and returns its index, which adds files to those of base.
func write(home string, base index, files map[string]string, moduleCache string) (file string, err error) {
	file = filepath.Join(home, indexName)
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	if err := writeWhole(home, base, files, moduleCache); err != nil {
		// Another process may have got there first.
		if _, missing := os.Stat(file); missing != nil {
			return "", fmt.Errorf("writing the exact runtime: %w", err)
		}
	}
	return file, nil
}

const indexName = "overlay.json"

func writeWhole(home string, base index, files map[string]string, moduleCache string) error {
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(home), "staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	if moduleCache != "" {
		if err := os.Symlink(moduleCache, filepath.Join(staging, modulesLink)); err != nil {
			return err
		}
	}
	all := index{Replace: map[string]string{}}
	maps.Copy(all.Replace, base.Replace)
	for i, name := range slices.Sorted(maps.Keys(files)) {
		flat := fmt.Sprint(i, "-", filepath.Base(name))
		all.Replace[name] = filepath.Join(home, flat)
		if err := os.WriteFile(filepath.Join(staging, flat), []byte(files[name]), 0o644); err != nil {
			return err
		}
	}
	data, err := json.Marshal(all)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staging, indexName), data, 0o644); err != nil {
		return err
	}
	return os.Rename(staging, home)
}
