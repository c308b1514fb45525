package bubble

import (
	"context"
	"math/rand"
	randv2 "math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/features"
	"k8s.io/klog/v2"

	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/runtime/queuemetrics"
)

// Settings are the process-wide things that a run takes over, and gives back afterwards.
type Settings struct {
	// Seed seeds the global random sources.
	Seed int64
	// Logger receives what is written through klog.
	Logger logr.Logger
	// Panicked is called on a goroutine whose panic a Kubernetes library has caught.
	Panicked func(value any)
	// Exited is called on a goroutine that has asked klog to end the process. If it reports true, only the goroutine ends.
	Exited func(status int) bool
}

// install is called inside the bubble, and restore outside it.
func (s Settings) install(runEnded <-chan struct{}) (restore func()) {
	exact.Seed(s.Seed)

	restoreDebug := setDebug(seededKeys, "randseednop=0,tracebacklabels=1")
	seedGlobals(s.Seed)
	restoreRandom := seedRandom(s.Seed)

	logging := klog.CaptureState()
	klog.SetLoggerWithOptions(s.Logger, klog.ContextualLogger(true))
	exit := klog.OsExit
	klog.OsExit = func(status int) {
		if s.Exited(status) {
			runtime.Goexit()
		}
		exit(status)
	}

	// The stock error handlers include a rate limit on real time, which would sleep for virtual years.
	errorHandlers, panicHandlers, reallyCrash := utilruntime.ErrorHandlers, utilruntime.PanicHandlers, utilruntime.ReallyCrash
	utilruntime.ErrorHandlers = nil // Replacing the gates complains if they have been read.
	gates := features.FeatureGates()
	features.ReplaceFeatureGates(orderedLists{gates})
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{func(_ context.Context, err error, message string, values ...any) {
		s.Logger.Error(err, message, values...)
	}}
	utilruntime.PanicHandlers = []func(context.Context, any){func(_ context.Context, value any) { s.Panicked(value) }}
	utilruntime.ReallyCrash = false

	// Waiting on a channel that was made outside the bubble would stop the clock.
	neverStop := wait.NeverStop
	wait.NeverStop = runEnded

	restoreMetrics := queuemetrics.Suspend()

	return func() {
		restoreMetrics()
		features.ReplaceFeatureGates(gates)
		wait.NeverStop = neverStop
		utilruntime.ErrorHandlers, utilruntime.PanicHandlers, utilruntime.ReallyCrash = errorHandlers, panicHandlers, reallyCrash
		klog.OsExit = exit
		logging.Restore()
		restoreRandom()
		seedGlobals(randv2.Int64())
		restoreDebug()
		forgetMarks()
	}
}

// Reseed restarts the global source of jitter. Goroutines that draw from it together, as when
// they are cancelled, may leave it in any state.
func (b *Bubble) Reseed(seed int64) {
	rand.Seed(seed) //nolint:staticcheck // Libraries draw their jitter from the global source.
}

func seedGlobals(seed int64) {
	rand.Seed(seed) //nolint:staticcheck // Libraries draw their jitter from the global source.
	utilrand.Seed(seed)
}

// setDebug adds GODEBUG settings: defaults, which the user's own override, and then those that are needed.
func setDebug(defaults, needed string) (restore func()) {
	const name = "GODEBUG"
	own, had := os.LookupEnv(name)
	all := slices.DeleteFunc([]string{defaults, own, needed}, func(settings string) bool { return settings == "" })
	_ = os.Setenv(name, strings.Join(all, ",")) // The name and value are valid.
	return func() {
		if had {
			_ = os.Setenv(name, own)
		} else {
			_ = os.Unsetenv(name)
		}
	}
}

// orderedLists makes informers list and then watch. A streaming list passes through a map, which loses its order.
type orderedLists struct{ features.Gates }

func (g orderedLists) Enabled(feature features.Feature) bool {
	return feature != features.WatchListClient && g.Gates.Enabled(feature)
}
