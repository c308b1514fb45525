package overlay

import (
	"go/version"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func installed(t *testing.T) toolchain {
	t.Helper()
	tools, err := findToolchain(t.Context(), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if release, _, _ := strings.Cut(tools.GOVERSION, " "); !slices.Contains(languageVersions, version.Lang(release)) {
		t.Fatalf("the patch is for %s, and this is %s", languageVersions, tools.GOVERSION)
	}
	return tools
}

// With RECONSIM_PROBE_FLAGS=-race or with GOTOOLCHAIN set, this tests those builds.
func TestPatchedRuntime(t *testing.T) {
	installed(t)
	args := append(strings.Fields(os.Getenv("RECONSIM_PROBE_FLAGS")), "-vet=off", "-count=1", "-timeout=2m", "-v", ".")
	cmd, err := Command(t.Context(), "", "test", append([]string{"-C", "testdata/probe"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestChanceFollowsTheSeed") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestEditsKeepLineNumbers(t *testing.T) {
	all := slices.Clone(edits)
	for _, p := range libraries {
		all = append(all, p.edits...)
	}
	for _, e := range all {
		if strings.Count(e.old, "\n") != strings.Count(e.new, "\n") {
			t.Errorf("%s: %q changes the number of lines", e.file, e.new)
		}
	}
}

func TestUnknownVersionIsRefused(t *testing.T) {
	for _, version := range []string{"go1.25.4", "go1.28.0", "go1.260", "devel go1.27-abcdef"} {
		_, _, err := toolchain{GOVERSION: version}.prepare(t.TempDir())
		if err == nil || !strings.Contains(err.Error(), "knows go1.26.x and go1.27.x, and this is "+version) {
			t.Errorf("%s: got %v", version, err)
		}
	}
}

// copySources makes a GOROOT in dir with only the files that the patch reads.
func copySources(t *testing.T, tools toolchain, dir string) toolchain {
	t.Helper()
	for _, e := range edits {
		data, err := os.ReadFile(filepath.Join(tools.GOROOT, "src", e.file))
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, "src", e.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	tools.GOROOT = dir
	return tools
}

func TestChangedSourcesAreRefused(t *testing.T) {
	tools := copySources(t, installed(t), t.TempDir())
	if err := os.WriteFile(filepath.Join(tools.GOROOT, "src/runtime/time.go"), []byte("package runtime"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, _, err := tools.prepare(t.TempDir())
	if err == nil || !strings.Contains(err.Error(), `runtime/time.go has "t.rand = cheaprand()" 0 times`) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadedToolchainIsReachedFromOutsideTheModuleCache(t *testing.T) {
	modules, cache := t.TempDir(), t.TempDir()
	tools := copySources(t, installed(t), filepath.Join(modules, "golang.org", "toolchain"))
	tools.GOMODCACHE = modules
	goroot, file, err := tools.prepare(cache)
	if err != nil {
		t.Fatal(err)
	}
	if index, err := os.ReadFile(file); err != nil || strings.Contains(string(index), modules) {
		t.Errorf("the overlay is %s (%v)", index, err)
	}
	if _, err := os.Stat(filepath.Join(goroot, "src/runtime/time.go")); err != nil {
		t.Error(err)
	}
	if _, again, err := tools.prepare(cache); err != nil || again != file {
		t.Errorf("the second overlay is %s (%v), want %s", again, err, file)
	}
}

func TestASecondOverlayIsRefused(t *testing.T) {
	_, err := Command(t.Context(), "", "test", "-overlay=mine.json")
	if err == nil || !strings.Contains(err.Error(), "leave out -overlay") {
		t.Errorf("got %v", err)
	}
}

func TestLibraryPatchesFitTheVersionsInUse(t *testing.T) {
	b := build{toolchain: installed(t)}
	files, replacements, err := b.patchLibraries(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for pkg, p := range libraries {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
			return filepath.Base(name) == p.edits[0].file
		}) {
			t.Errorf("%s is not patched; the replacements are %v", pkg, replacements)
		}
	}
}
