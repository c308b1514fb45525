// Package callsite finds the line of a controller's own code from which a call was made.
package callsite

import (
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxDepth is well over the twenty frames or so between a controller and the simulator.
const maxDepth = 96

// libraries carry a controller's calls, and decide none of them.
var libraries = []string{
	"k8s.io/client-go", "k8s.io/apimachinery", "k8s.io/api", "k8s.io/apiserver", "k8s.io/apiextensions-apiserver",
	"k8s.io/component-base", "k8s.io/component-helpers", "k8s.io/utils", "k8s.io/klog", "sigs.k8s.io/controller-runtime",
	"golang.org/x", "go.opentelemetry.io", "github.com/prometheus", "github.com/go-logr",
}

// frame is a line of code. Its module and source are empty if it is a library's or the simulator's.
type frame struct {
	module, source string
	// reconciles marks the loop that calls Reconcile.
	reconciles bool
}

// known holds the frame at each program counter.
var known = struct {
	sync.RWMutex
	frames map[uintptr]frame
}{frames: map[uintptr]frame{}}

// Here returns the calling goroutine's place in the controller, such as "internal/controller/web.go:52",
// relative to the root of its module, and the next one up the stack.
// Both are empty for a goroutine that runs only libraries, as an informer does.
//
// It reads no file and draws no random number, so a run is the same whatever has been cached.
func Here() (source, calledFrom string) {
	var counters [maxDepth]uintptr
	stack := make([]frame, 0, 16)
	for _, counter := range counters[:runtime.Callers(2, counters[:])] {
		if f := frameAt(counter); f != (frame{}) {
			stack = append(stack, f)
		}
	}
	return choose(stack, build().Main.Path)
}

// choose takes the innermost line. Under a reconcile it looks past other modules' helpers, to the
// module of the Reconcile method or to the one that is being built.
func choose(stack []frame, main string) (source, calledFrom string) {
	if loop := slices.IndexFunc(stack, func(f frame) bool { return f.reconciles }); loop > 0 {
		own := stack[loop-1].module
		stack = stack[slices.IndexFunc(stack, func(f frame) bool { return f.module == own || f.module == main }):]
	}
	if len(stack) == 0 {
		return "", ""
	}
	for _, up := range stack[1:] {
		if up.module == stack[0].module && up.source != stack[0].source {
			return stack[0].source, up.source
		}
	}
	return stack[0].source, ""
}

// InStack returns the first of the controller's own places in a logged stack, whose lines have the form "function (file.go:12)".
func InStack(stack []string) string {
	for _, line := range stack {
		function, place, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(line, "created by "), ")"), " (")
		file, number, _ := strings.Cut(place, ":")
		at := runtime.Frame{Function: function, File: packageOf(function, build()) + "/" + file}
		at.Line, _ = strconv.Atoi(number)
		if source := describe(at, build()).source; source != "" {
			return source
		}
	}
	return ""
}

func frameAt(counter uintptr) frame {
	known.RLock()
	f, ok := known.frames[counter]
	known.RUnlock()
	if ok {
		return f
	}
	// Callers gives a counter for each inlined call too, so the first frame is the whole answer.
	at, _ := runtime.CallersFrames([]uintptr{counter}).Next()
	f = describe(at, build())
	known.Lock()
	defer known.Unlock()
	known.frames[counter] = f
	return f
}

var build = sync.OnceValue(func() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return &debug.BuildInfo{}
})

const simulator = "github.com/reconsim/reconsim"

func describe(at runtime.Frame, build *debug.BuildInfo) frame {
	pkg := packageOf(at.Function, build)
	module := moduleOf(pkg, at.File, build)
	host, _, _ := strings.Cut(pkg, "/")
	switch {
	case pkg == "sigs.k8s.io/controller-runtime/pkg/internal/controller":
		return frame{reconciles: true}
	case module == "" && !strings.Contains(host, ".") && host != "command-line-arguments", // the standard library
		!strings.HasSuffix(at.File, ".go"),
		slices.ContainsFunc(libraries, func(library string) bool { return within(pkg, library) }),
		// A closure that is inlined takes its caller's name, but keeps its file.
		slices.ContainsFunc(libraries, func(library string) bool { return strings.Contains(at.File, library+"@") }),
		isGenerated(pkg), isSimulator(pkg, at.File):
		return frame{}
	}
	folder := strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/")
	if _, versioned, cached := strings.Cut(at.File, "@v"); cached {
		_, inModule, _ := strings.Cut(versioned, "/")
		folder = path.Dir(inModule)
	} else if module == "" || !strings.HasSuffix(path.Dir(at.File), folder) {
		folder = path.Base(path.Dir(at.File))
	}
	if module == "" {
		module = pkg
	}
	return frame{module: module, source: path.Join(folder, path.Base(at.File)) + ":" + strconv.Itoa(at.Line)}
}

func within(pkg, root string) bool {
	return pkg == root || root != "" && strings.HasPrefix(pkg, root+"/")
}

// isGenerated knows the layout that Kubernetes' client and lister generators write.
func isGenerated(pkg string) bool {
	return strings.Contains(pkg, "/clientset/") && strings.Contains(pkg, "/typed/") || strings.Contains(pkg, "/listers/")
}

// isSimulator leaves out the controllers that the simulator bundles, and those of its tests.
func isSimulator(pkg, file string) bool {
	if strings.HasSuffix(file, "_test.go") {
		return false
	}
	return within(pkg, simulator+"/sim") || within(pkg, simulator+"/internal") && !within(pkg, simulator+"/internal/testing")
}

// packageOf returns the import path in a name such as "example.com/web/controller.(*Reconciler).Reconcile".
func packageOf(function string, build *debug.BuildInfo) string {
	function, _, _ = strings.Cut(function, "[")
	slash := strings.LastIndex(function, "/") + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	pkg := function[:slash] + strings.ReplaceAll(name, "%2e", ".")
	if pkg == "main" {
		return strings.TrimSuffix(build.Path, ".test")
	}
	return strings.TrimSuffix(pkg, "_test")
}

// moduleOf returns a name for the module that holds a package, or "" if that is not known. A test
// binary does not list its dependencies, but the module cache has each in a folder of its own.
func moduleOf(pkg, file string, build *debug.BuildInfo) (module string) {
	if folder, _, cached := strings.Cut(file, "@v"); cached && !strings.HasSuffix(folder, "golang.org/toolchain") {
		return folder
	}
	for _, candidate := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if within(pkg, candidate.Path) && len(candidate.Path) > len(module) {
			module = candidate.Path
		}
	}
	return module
}
