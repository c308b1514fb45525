package pkgvars_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/reconsim/reconsim/internal/runtime/pkgvars"
)

func TestOnlyChangesAtRunTimeInImportedPackagesAreFound(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"go.mod": {Data: []byte("module example.com/web\n")},
		"cmd/main.go": {Data: []byte(`package main
import _ "example.com/web/cache"
var table, shadowed, starts = map[string]int{}, 0, int64(0)
var total = prometheus.NewCounter()
func init() { table["a"] = 1 }
func main() {
	shadowed := table["a"]
	shadowed++
	total.Inc()
	atomic.AddInt64(&starts, 1)
}`)},
		"cache/vars.go": {Data: []byte("package cache\nvar seen map[string]bool\nvar once sync.Once")},
		"cache/use.go":  {Data: []byte("package cache\nfunc See(key string) {\nonce.Do(nil)\nseen[key] = true\nseen = nil\n}")},
		"tool/tool.go":  {Data: []byte("package tool\nvar n int\nfunc F() { n++ }")},
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = "[main.starts, changed at cmd/main.go:10 cache.once, changed at cache/use.go:3 cache.seen, changed at cache/use.go:4]"
	if got := fmt.Sprint(pkgvars.Changes(filepath.Join(root, "cmd/main.go"))); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
