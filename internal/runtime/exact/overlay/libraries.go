package overlay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func library(source string, edits ...edit) patch {
	return patch{adds: map[string]string{"exact.go": source}, edits: edits}
}

// libraries holds, by package, the places where a hosted main reaches past everything that a variable lets one swap.
var libraries = map[string]patch{
	"k8s.io/client-go/rest": library("rest",
		after("transport.go", "func (c *Config) TransportConfig() (*transport.Config, error) {", " c = exactConfig(c)")),
	"k8s.io/client-go/tools/clientcmd": library("clientcmd",
		after("loader.go", "func (rules *ClientConfigLoadingRules) Load() (*clientcmdapi.Config, error) {", givesKubeconfig),
		after("loader.go", "func LoadFromFile(filename string) (*clientcmdapi.Config, error) {", givesKubeconfig)),
	"k8s.io/client-go/util/workqueue": library("workqueue",
		after("rate_limiting_queue.go", "config TypedRateLimitingQueueConfig[T]) TypedRateLimitingInterface[T] {",
			" if q := exactQueue(config.Name, rateLimiter, config.DelayingQueue == nil); q != nil { return q }"),
		after("delaying_queue.go", "(config TypedDelayingQueueConfig[T]) TypedDelayingInterface[T] {",
			" if q := exactQueue[T](config.Name, nil, config.Queue == nil); q != nil { return q }")),
	"sigs.k8s.io/controller-runtime/pkg/manager": library("manager",
		after("manager.go", "func New(config *rest.Config, options Options) (Manager, error) {",
			" if m, err := exactNew(config, options); m != nil || err != nil { return m, err }")),
	"sigs.k8s.io/controller-runtime/pkg/internal/controller": library("controller",
		after("controller.go", "func (c *Controller[request]) Start(ctx context.Context) error {",
			" if err := exactStarting(c); err != nil { return err }")),
	"github.com/fsnotify/fsnotify": library("fsnotify",
		after("fsnotify.go", "func NewWatcher() (*Watcher, error) {", givesWatcher),
		after("fsnotify.go", "func NewBufferedWatcher(sz uint) (*Watcher, error) {", givesWatcher)),
	"github.com/prometheus/client_golang/prometheus": library("prometheus",
		after("registry.go", "type Registry struct {", " exact exactOwned"),
		after("registry.go", "func (r *Registry) Register(c Collector) error {", " r.exactNote(c)")),
	"github.com/spf13/cobra": library("cobra",
		after("command.go", "\n\tctx context.Context", "; exactPod interface{}"),
		edit{"command.go", "\n\tif cmd.ctx == nil {", "\n\tif cmd.exactIsStale() || cmd.ctx == nil {"}),
}

const (
	givesKubeconfig = " if own := exactKubeconfig(); own != nil { return own, nil }"
	givesWatcher    = " if w := exactWatcher(); w != nil { return w, nil }"
)

// build is one use of the go command.
type build struct {
	toolchain
	dir          string
	chdir, flags []string
}

// flag returns the last value of one of go's flags.
func (b build) flag(name string) (value string) {
	for i, arg := range b.flags {
		given, rest, hasValue := strings.Cut(arg, "=")
		if given != "-"+name && given != "--"+name {
			continue
		}
		if value = rest; !hasValue && i+1 < len(b.flags) {
			value = b.flags[i+1]
		}
	}
	return value
}

// addLibraries returns an overlay that patches the build's libraries as well as all that base does.
func (b build) addLibraries(ctx context.Context, base string) (file string, err error) {
	home := filepath.Dir(base)
	files, replacements, err := b.patchLibraries(ctx, home)
	if err != nil || len(files) == 0 {
		return base, err
	}
	if len(replacements) > 0 {
		verb, manifest := "mod", b.GOMOD
		if own := b.flag("modfile"); own != "" {
			manifest = b.abs(own)
		} else if b.GOWORK != "" && b.GOWORK != "off" {
			verb, manifest = "work", b.GOWORK
		}
		edited, err := runGo(ctx, b.abs("."), slices.Concat([]string{verb, "edit", "-print"}, replacements, []string{manifest})...)
		if err != nil {
			return "", err
		}
		files[manifest] = string(edited)
	}
	var earlier index
	data, err := os.ReadFile(base)
	if err := cmp.Or(err, json.Unmarshal(data, &earlier)); err != nil {
		return "", err
	}
	return write(filepath.Join(home, "libraries", digest(files)), earlier, files, "")
}

// abs returns a path as the go command would read it.
func (b build) abs(name string) string {
	for _, above := range []string{strings.TrimLeft(strings.TrimPrefix(strings.Join(b.chdir, ""), "-C"), "="), b.dir} {
		if !filepath.IsAbs(name) {
			name = filepath.Join(above, name)
		}
	}
	name, _ = filepath.Abs(name) // The go command itself needs the working directory.
	return name
}

// patchLibraries returns the changed files, and the flags of "go mod edit" that lead to them through the link in home.
// A module that a patch does not fit stays as it is, and a hosted main then does without it.
func (b build) patchLibraries(ctx context.Context, home string) (files map[string]string, replacements []string, err error) {
	found, err := b.findLibraries(ctx)
	files = map[string]string{}
	for _, module := range slices.Sorted(maps.Keys(found)) {
		own, fits := map[string]string{}, true
		for _, pkg := range found[module] {
			patched, err := libraries[pkg.ImportPath].apply(pkg.Dir)
			fits = fits && err == nil
			folder, _ := b.outsideModuleCache(home, pkg.Dir)
			for name, text := range patched {
				own[filepath.Join(folder, name)] = text
			}
		}
		if !fits {
			continue
		}
		maps.Copy(files, own)
		if _, linked := b.outsideModuleCache(home, found[module][0].Dir); linked {
			root, _ := b.outsideModuleCache(home, found[module][0].Module.Dir)
			replacements = append(replacements, "-replace="+module+"="+root)
		}
	}
	return files, replacements, err
}

type listedPackage struct {
	ImportPath, Dir string
	Module          *struct{ Path, Dir string }
}

// findLibraries returns, by module, the packages to patch that the build can have.
func (b build) findLibraries(ctx context.Context) (map[string][]listedPackage, error) {
	args := []string{"list", "-e", "-find", "-json=ImportPath,Dir,Module"}
	if mode := b.flag("mod"); mode == "vendor" {
		args = append(args, "-mod=vendor")
	} else if mode != "" {
		args = append(args, "-mod=readonly") // Looking for a library must not add it.
	}
	if own := b.flag("modfile"); own != "" {
		args = append(args, "-modfile="+own)
	}
	out, err := runGo(ctx, b.abs("."), append(args, slices.Sorted(maps.Keys(libraries))...)...)
	if err != nil {
		return nil, ctx.Err() // The build itself will say what is wrong with the module.
	}
	found := map[string][]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		if pkg.Dir != "" && pkg.Module != nil {
			found[pkg.Module.Path] = append(found[pkg.Module.Path], pkg)
		}
	}
	return found, nil
}
