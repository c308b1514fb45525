package runner

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var setLogger sync.Once

// newLogger returns the logger of a run's controllers, which stamps lines with virtual time.
func newLogger(output io.Writer, start time.Time) logr.Logger {
	// controller-runtime's global logger can be set only once, and grows until it is. It is sent
	// through klog, which each run takes over. A logger that the user has set already stays.
	setLogger.Do(func() { log.SetLogger(klog.NewKlogr()) })
	if output == nil {
		return logr.New(log.NullLogSink{})
	}
	var mu sync.Mutex
	return funcr.New(func(name, line string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(output, time.Since(start), name, line)
	}, funcr.Options{})
}
