package callsite

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

func TestHereLooksPastLibraries(t *testing.T) {
	_, _, line, _ := runtime.Caller(0)
	got, _ := sync.OnceValues(Here)()
	if want := fmt.Sprintf("internal/runtime/callsite/callsite_test.go:%d", line+1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSourceIsRelativeToItsModule(t *testing.T) {
	build := &debug.BuildInfo{Path: "web/cmd", Main: debug.Module{Path: "web"}, Deps: []*debug.Module{{Path: "example.com/db/v2"}}}
	for _, c := range []struct{ function, file, want string }{
		{"web/internal/controller.(*R).Reconcile", "/src/checkout/internal/controller/r.go", "internal/controller/r.go:7"},
		{"web/internal/controller.(*R).Reconcile", "web/internal/controller/r.go", "internal/controller/r.go:7"},
		{"web/internal/controller_test.setUp.func1", "/src/internal/controller/r_test.go", "internal/controller/r_test.go:7"},
		{"web.Sync[go.shape.struct { example.com/db.X }]", "/src/sync.go", "sync.go:7"},
		{"main.run", "/src/cmd/main.go", "cmd/main.go:7"},
		{"example.com/db/v2/pkg.Sync", "/go/pkg/mod/example.com/db/v2@v2.1.0/pkg/sync.go", "pkg/sync.go:7"},
		{"example.com/db/v2/pkg.Sync", "/src/vendor/example.com/db/v2/pkg/sync.go", "pkg/sync.go:7"},
		{"web/client/clientset/versioned/typed/web/v1.(*webs).Get", "/src/client/clientset/versioned/typed/web/v1/web.go", ""},
		{"web/cmd.run.RetryOnConflict.func1", "/go/pkg/mod/k8s.io/client-go@v0.36.6/util/retry/util.go", ""},
		{"k8s.io/client-go/rest.(*Request).Do", "/src/vendor/k8s.io/client-go/rest/request.go", ""},
		{"net/http.send", "/go/pkg/mod/golang.org/toolchain@v0.0.1-go1.27.3.linux-amd64/src/net/http/client.go", ""},
		{"net/http.send", "net/http/client.go", ""},
	} {
		if got := describe(runtime.Frame{Function: c.function, File: c.file, Line: 7}, build).source; got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.function, c.file, got, c.want)
		}
	}
}

func TestAReconcilesLineIsInItsOwnModule(t *testing.T) {
	helper, own, glue := frame{module: "lib", source: "patch.go:1"}, frame{module: "web", source: "r.go:2"}, frame{module: "main", source: "m.go:3"}
	if got, up := choose([]frame{helper, own, helper, {module: "web", source: "r.go:9"}, {reconciles: true}}, "main"); got != own.source || up != "r.go:9" {
		t.Errorf("under a reconcile: got %q", got)
	}
	if got, _ := choose([]frame{own, glue}, "main"); got != own.source {
		t.Errorf("in a process: got %q", got)
	}
}
