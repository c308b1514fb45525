package overlay

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// languageVersions are the releases of Go that the patch was tested on.
var languageVersions = []string{"go1.26", "go1.27"}

//go:embed added
var added embed.FS

// An edit replaces text that must occur exactly once in a file.
// Each keeps the number of lines, so that stack traces match the sources on disk.
type edit struct{ file, old, new string }

func after(file, old, more string) edit  { return edit{file, old, old + more} }
func before(file, old, more string) edit { return edit{file, old, more + old} }

// A patch changes the files under one folder.
type patch struct {
	// adds gives, for each new file, its source in the folder added.
	adds  map[string]string
	edits []edit
}

// standardLibrary is the patch of GOROOT/src.
var standardLibrary = patch{edits: edits, adds: map[string]string{
	"runtime/exact.go":               "runtime",
	"internal/runtime/maps/exact.go": "maps",
	"internal/sync/exact.go":         "mutex",
	"sync/exact.go":                  "sync",
	"net/exact.go":                   "net",
	"crypto/x509/exact.go":           "x509",
	"os/exact.go":                    "os",
	"os/signal/exact.go":             "signal",
}}

// inPod starts a function of a package that has exactPod with what it does there.
func inPod(file, signature, instead string) edit {
	return after(file, "func "+signature+" {", " if pod := exactPod(); pod != nil { "+instead+" }")
}

// reads and writes make a function of package os look for a path among the pod's files.
func reads(file, signature, path string) edit {
	return after(file, "func "+signature+" {", " "+path+" = exactPath("+path+", false);")
}

func writes(file, signature string, paths ...string) edit {
	more := ""
	for _, path := range paths {
		more += " " + path + " = exactPath(" + path + ", true);"
	}
	return after(file, "func "+signature+" {", more)
}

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
	after("runtime/debug.go", "func GOMAXPROCS(n int) int {", " if getg().isExact() { n = 0 }"),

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

	// A hosted main's process.
	inPod("os/proc.go", "Exit(code int)", "pod.Exit(code)"),
	before("runtime/panic.go", "preprintpanics(&p)", "exactSurvive(e); "),
	inPod("os/sys.go", "Hostname() (name string, err error)", "return pod.Hostname(), nil"),
	inPod("os/env.go", "Getenv(key string) string", "value, _ := pod.LookupEnv(key); return value"),
	inPod("os/env.go", "LookupEnv(key string) (string, bool)", "return pod.LookupEnv(key)"),
	inPod("os/env.go", "Setenv(key, value string) error", "pod.Setenv(key, value); return nil"),
	inPod("os/env.go", "Unsetenv(key string) error", "pod.Unsetenv(key); return nil"),
	inPod("os/env.go", "Clearenv()", `for _, entry := range pod.Environ() { pod.Unsetenv(exactKey(entry)) }; return`),
	inPod("os/env.go", "Environ() []string", "return pod.Environ()"),
	inPod("os/exec.go", "StartProcess(name string, argv []string, attr *ProcAttr) (*Process, error)",
		`return nil, pod.Refuse("running the program " + name)`),
	inPod("os/signal/signal.go", "Notify(c chan<- os.Signal, sig ...os.Signal)", "pod.Notify(c, sig); return"),
	inPod("os/signal/signal.go", "Stop(c chan<- os.Signal)", "pod.StopNotifying(c); return"),
	inPod("os/signal/signal.go", "cancel(sigs []os.Signal, action func(int))", "return"),
	inPod("net/dial.go", "(lc *ListenConfig) Listen(ctx context.Context, network, address string) (Listener, error)",
		"return pod.Listen(network, address)"),
	before("net/sock_posix.go", "s, err := sysSocket(family, sotype, proto)",
		`if pod := exactPod(); pod != nil { return nil, pod.Refuse("a " + net + " socket that net.Listen has not made") }; `),

	// Its files.
	after("os/file.go", "func (f *File) Write(b []byte) (n int, err error) {", " if f.exactSwallows(b) { return len(b), nil }"),
	{"os/file.go", "openFileNolog(name, flag, perm)", "exactOpen(name, flag, perm)"},
	{"os/tempfile.go", "runtime_rand runtime.rand", "runtime_rand runtime.exactRand"},
	reads("os/file.go", "openDir(name string) (*File, error)", "name"),
	reads("os/file.go", "Readlink(name string) (string, error)", "name"),
	reads("os/stat.go", "Stat(name string) (FileInfo, error)", "name"),
	reads("os/stat.go", "Lstat(name string) (FileInfo, error)", "name"),
	writes("os/root.go", "OpenRoot(name string) (*Root, error)", "name"),
	writes("os/file.go", "Mkdir(name string, perm FileMode) error", "name"),
	writes("os/file.go", "Rename(oldpath, newpath string) error", "oldpath", "newpath"),
	writes("os/file.go", "Chmod(name string, mode FileMode) error", "name"),
	writes("os/file_posix.go", "Chown(name string, uid, gid int) error", "name"),
	writes("os/file_posix.go", "Lchown(name string, uid, gid int) error", "name"),
	writes("os/file_posix.go", "Chtimes(name string, atime time.Time, mtime time.Time) error", "name"),
	writes("os/file_unix.go", "Truncate(name string, size int64) error", "name"),
	writes("os/file_unix.go", "Remove(name string) error", "name"),
	writes("os/file_unix.go", "Link(oldname, newname string) error", "oldname", "newname"),
	writes("os/file_unix.go", "Symlink(oldname, newname string) error", "newname"),
	writes("os/path.go", "RemoveAll(path string) error", "path"),
	after("os/file.go", "func Chdir(dir string) error {",
		` if pod := exactPod(); pod != nil { return pod.Refuse("changing the working directory") }`),

	// The channels in its package variables, which a new process would find open.
	before("runtime/proc.go", "fn := main_main", "exactInitDone = true; "),
	after("runtime/chan.go", "elemsize uint16", "; exactEarly bool"),
	after("runtime/chan.go", "c.dataqsiz = uint(size)", "; c.exactEarly = !exactInitDone"),
	after("runtime/chan.go", "func closechan(c *hchan) {", " if exactKeepsOpen(c) { return }"),
}

// apply returns the changed and added files, by their paths under folder.
func (p patch) apply(folder string) (map[string]string, error) {
	files := map[string]string{}
	for name, source := range p.adds {
		data, err := added.ReadFile("added/" + source + ".go.txt")
		if err != nil {
			return nil, err
		}
		files[name] = string(data)
	}
	for _, e := range p.edits {
		text, ok := files[e.file]
		if !ok {
			data, err := os.ReadFile(filepath.Join(folder, e.file))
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
