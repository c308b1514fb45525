package overlay

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// languageVersions are the releases of Go that the patch was tested on.
var languageVersions = []string{"go1.26", "go1.27"}

var (
	//go:embed added/runtime.go.txt
	runtimeSource string
	//go:embed added/maps.go.txt
	mapsSource string
	//go:embed added/mutex.go.txt
	mutexSource string
	//go:embed added/sync.go.txt
	syncSource string
)

// An edit replaces text that must occur exactly once in a file under GOROOT/src.
// Each keeps the number of lines, so that stack traces match the sources on disk.
type edit struct{ file, old, new string }

func after(file, old, more string) edit  { return edit{file, old, old + more} }
func before(file, old, more string) edit { return edit{file, old, more + old} }

var edits = []edit{
	// State.
	after("runtime/synctest.go", "active  int", "; exact exactBubble"),
	after("runtime/runtime2.go", "valgrindStackID uintptr", "; exact exactDraws"),
	after("runtime/proc.go", "newg.bubble = callergp.bubble", "; exactInherit(newg, callergp)"),

	// Chance.
	after("internal/runtime/maps/table.go", "it.clearSeq = m.clearSeq", "; it.exactInit()"),
	before("internal/runtime/maps/table.go", "if it.dirIdx < 0 {", "if it.dirIdx == exactDirIdx { it.exactNext(); return }; "),
	{"sync/map.go", "m.m.Range(f)", "m.exactRange(f)"},
	{"runtime/select.go", "cheaprandn(uint32(norder + 1))", "uint64(exactCheaprand(exactSelect)) * uint64(norder+1) >> 32"},
	{"runtime/time.go", "t.rand = cheaprand()", "t.rand = exactCheaprand(exactTimer)"},
	{"math/rand/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.exactRand"},
	{"math/rand/v2/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.exactRand"},

	// Scheduling.
	before("runtime/proc.go", "} else if pd.schedwhen+forcePreemptNS <= now {", "} else if exactKeepsP(pp, now-pd.schedwhen) { continue "),
	after("runtime/proc.go", "if randomizeScheduler && next", " && !gp.isExact()"),

	// Locks.
	after("runtime/runtime2.go", "waitReasonCleanupWait   ", "; waitReasonExactLock"),
	after("runtime/runtime2.go", "var waitReasonStrings = [...]string{", `waitReasonExactLock: "sync.Mutex.Lock (durable)",`),
	after("runtime/runtime2.go", "var isIdleInSynctest = [len(waitReasonStrings)]bool{", "waitReasonExactLock: true,"),
	after("internal/sync/mutex.go", "sema  uint32", "; gate exactGate"),
	{"internal/sync/mutex.go", "func (m *Mutex) Lock()", "func (m *Mutex) stockLock()"},
	{"internal/sync/mutex.go", "func (m *Mutex) TryLock()", "func (m *Mutex) stockTryLock()"},
	{"internal/sync/mutex.go", "func (m *Mutex) Unlock()", "func (m *Mutex) stockUnlock()"},
	after("sync/rwmutex.go", "readerWait  atomic.Int32", "; exactReaders atomic.Int32; _ int32"),
	{"sync/rwmutex.go", "runtime_SemacquireRWMutexR(&rw.readerSem, false, 0)\n\t}", "rw.exactAwaitWriter()\n\t}; rw.exactCountReader(1)"},
	after("sync/rwmutex.go", "if rw.readerCount.CompareAndSwap(c, c+1) {", " rw.exactCountReader(1)"),
	before("sync/rwmutex.go", "if r := rw.readerCount.Add(-1); r < 0 {", "rw.exactCountReader(-1); "),
	{"sync/rwmutex.go", "runtime_SemacquireRWMutex(&rw.writerSem, false, 0)", "rw.exactAwaitReaders()"},
}

// patch returns the changed and added files, by their paths under src.
func patch(src string) (map[string]string, error) {
	files := map[string]string{
		"runtime/exact.go":               runtimeSource,
		"internal/runtime/maps/exact.go": mapsSource,
		"internal/sync/exact.go":         mutexSource,
		"sync/exact.go":                  syncSource,
	}
	for _, e := range edits {
		text, ok := files[e.file]
		if !ok {
			data, err := os.ReadFile(filepath.Join(src, e.file))
			if err != nil {
				return nil, err
			}
			text = string(data)
		}
		if n := strings.Count(text, e.old); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times, where the patch expects it once", e.file, e.old, n)
		}
		files[e.file] = strings.Replace(text, e.old, e.new, 1)
	}
	return files, nil
}
