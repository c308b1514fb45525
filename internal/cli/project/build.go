package project

import (
	"context"
	"crypto/sha256"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reconsim/reconsim/internal/runtime/exact/overlay"
)

// BuildOptions configure [Project.Build].
type BuildOptions struct {
	// StockGo builds without the exact runtime.
	StockGo bool
	// Note tells the user what is going on, and Errors gets what the go command prints.
	Note   func(format string, args ...any)
	Errors io.Writer
}

// Simrun is a simrun with a project's controllers linked in.
type Simrun struct {
	path   string
	isTest bool
	// name is how the user would start it again.
	name string
	// env is added to the environment.
	env []string
}

// Build brings the project's simrun up to date. It is kept in the user's cache folder.
func (p Project) Build(ctx context.Context, options BuildOptions) (Simrun, error) {
	glue, err := p.Glue()
	if err != nil {
		return Simrun{}, err
	}
	if glue == "" && !p.HasOwnCommand() {
		return Simrun{}, fmt.Errorf("no %s in this module calls cli.Test, and it has no %s; \"simrun init\" writes the first", GlueFile, ownCommand)
	}
	built, runtime := Simrun{isTest: glue != "", name: "simrun"}, "the exact runtime"
	if options.StockGo {
		built.name, runtime = "simrun --stock-go", "stock Go"
	}
	folder, err := p.cacheFolder(runtime)
	if err != nil {
		return built, err
	}
	built.path = filepath.Join(folder, "simrun")

	// Shards that start together must not write the file under each other.
	lock, err := os.Open(folder)
	if err != nil {
		return built, err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // Some file systems have no locks.

	if !has(folder, "simrun") {
		options.Note("building this project's controllers on %s. The first build is slow: it compiles every library, which takes minutes", runtime)
	}
	verb, args := "build", []string{"-o", built.path, "./" + ownCommand}
	if built.isTest {
		verb, args = "test", append([]string{"-c", "-vet=off", "-o", built.path}, p.testTargets(glue)...)
	}
	if !strings.Contains(os.Getenv("GOFLAGS"), "-ldflags") {
		args = slices.Insert(args, 0, "-ldflags=-w") // Each edit is followed by a link, much of which goes on debug tables.
	}
	tool := exec.CommandContext(ctx, "go", append([]string{verb}, args...)...)
	if tool.Dir = p.Dir; !options.StockGo {
		if tool, err = overlay.Command(ctx, p.Dir, verb, args...); err != nil {
			return built, fmt.Errorf("%w\n--stock-go builds without the exact runtime", err)
		}
	}
	tool.Stdout, tool.Stderr = options.Errors, options.Errors
	tool.Cancel = func() error { return tool.Process.Signal(os.Interrupt) }
	if err := tool.Run(); ctx.Err() != nil {
		return built, ctx.Err()
	} else if err != nil {
		return built, fmt.Errorf("building this project's controllers on %s: %w", runtime, err)
	}
	return built, nil
}

func (p Project) cacheFolder(runtime string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(p.Dir)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(dir + "\n" + runtime))
	folder := filepath.Join(cache, "reconsim", "projects", fmt.Sprintf("%s-%x", filepath.Base(dir), sum[:8]))
	return folder, os.MkdirAll(folder, 0o755)
}

// testTargets names the glue's package. If that has a TestMain, which would run in every worker and
// may start a cluster, it names the package's files, without its other tests.
func (p Project) testTargets(glue string) []string {
	pkg, err := build.ImportDir(filepath.Join(p.Dir, glue), 0)
	if err != nil || !slices.ContainsFunc(slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles), func(name string) bool {
		return name != GlueFile && FileHas(filepath.Join(pkg.Dir, name), "\nfunc TestMain(")
	}) {
		return []string{"./" + glue}
	}
	var files []string
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles, []string{GlueFile}) {
		files = append(files, "./"+filepath.Join(glue, name))
	}
	return files
}
