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
	//go:embed added/net.go.txt
	netSource string
	//go:embed added/x509.go.txt
	x509Source string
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

	// The network.
	after("net/dial.go", "func (d *Dialer) DialContext(ctx context.Context, network, address string) (Conn, error) {",
		" if n := exactClaimant(); n != nil { ctx, cancel := d.dialCtx(ctx); defer cancel(); return n.Dial(ctx, network, address) }"),
	before("net/sock_posix.go", "s, err := sysSocket(family, sotype, proto)",
		"if n := exactClaimant(); n != nil && raddr != nil { return nil, n.Refuse(ctx, net, raddr.String()) }; "),
	after("net/lookup.go", "func (r *Resolver) LookupHost(ctx context.Context, host string) (addrs []string, err error) {",
		" if n := exactResolver(host); n != nil { return n.LookUp(ctx, host) }"),
	after("net/lookup.go", "func (r *Resolver) lookupIPAddr(ctx context.Context, network, host string) ([]IPAddr, error) {",
		" if n := exactResolver(host); n != nil { return exactAddrs(n.LookUp(ctx, host)) }"),
	before("net/http/transport.go", "return envProxyFunc()(req.URL)", "if new(net.Dialer).ReconsimClaimed() { return nil, nil }; "),
	after("crypto/x509/root.go", "func systemRootsPool() *CertPool {", " if pool := exactRoots(); pool != nil { return pool }"),
}

// patch returns the changed and added files, by their paths under src.
func patch(src string) (map[string]string, error) {
	files := map[string]string{
		"runtime/exact.go":               runtimeSource,
		"internal/runtime/maps/exact.go": mapsSource,
		"internal/sync/exact.go":         mutexSource,
		"sync/exact.go":                  syncSource,
		"net/exact.go":                   netSource,
		"crypto/x509/exact.go":           x509Source,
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
