package host

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	clientmetrics "k8s.io/client-go/tools/metrics"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

// prepareForMains must be called outside any bubble.
var prepareForMains = sync.OnceFunc(func() {
	exact.HostPods(findPod)
	_ = rest.RegisterAuthProviderPlugin(pluginName, newPlugin) // The name is ours.
	// Package signal starts its goroutines when it is first used, and in a bubble that would be fatal.
	unused := make(chan os.Signal, 1)
	signal.Notify(unused, syscall.SIGTERM)
	signal.Stop(unused)
})

// clientGoIsPatched is false on stock Go, and with a version that the exact runtime does not know.
var _, clientGoIsPatched = any(new(rest.Config)).(interface{ ReconsimPatched() })

// takeOverProcess makes the process's variables what a new process would have, until the run ends.
func (p *pod) takeOverProcess() error {
	p.process.Shared("reconsim: process", func() any { return p.swapForTheRun() }).(*startingFlags).renew(p.process.Name())
	forgetControllerNames()
	forgetSignalHandler()
	registry := prometheus.NewRegistry()
	metrics.Registry, http.DefaultServeMux = prometheus.NewRegistry(), http.NewServeMux()
	prometheus.DefaultRegisterer, prometheus.DefaultGatherer = registry, registry
	logger := logr.New(errorSink{p.process.Logger().GetSink()})
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true), klog.WriteKlogBuffer(klogLines(logger)))

	args := p.given.Args
	if !clientGoIsPatched {
		var err error
		if args, err = p.doWithoutPatches(); err != nil {
			return err
		}
	}
	os.Args = slices.Concat([]string{p.process.Name()}, args)
	return nil
}

// swap sets a variable until the run ends.
func swap[T any](p *pod, variable *T, value T) {
	before := *variable
	p.process.AtEndOfRun(func() { *variable = before })
	*variable = value
}

func keep[T any](p *pod, variable *T) { swap(p, variable, *variable) }

// swapForTheRun is called by the first main of a run. What it installs serves whichever pod calls it.
func (p *pod) swapForTheRun() *startingFlags {
	keep(p, &os.Args)
	keep(p, &metrics.Registry)
	keep(p, &http.DefaultServeMux)
	keep(p, &prometheus.DefaultRegisterer)
	keep(p, &prometheus.DefaultGatherer)
	swap(p, &logsapi.ReapplyHandling, logsapi.ReapplyHandlingIgnoreUnchanged)
	p.process.AtEndOfRun(klog.StopFlushDaemon) // Its channels are this bubble's.

	newManager, setupSignalHandler, exit := ctrl.NewManager, ctrl.SetupSignalHandler, klog.OsExit
	swap(p, &ctrl.NewManager, func(config *rest.Config, options manager.Options) (manager.Manager, error) {
		if p := currentPod(); p != nil {
			if hosted, err := p.NewManager(config, options); hosted != nil || err != nil {
				return hosted, err
			}
		}
		return newManager(config, options)
	})
	swap(p, &ctrl.SetupSignalHandler, func() context.Context {
		if p := currentPod(); p != nil {
			return p.ctx
		}
		return setupSignalHandler()
	})
	swap(p, &klog.OsExit, func(status int) {
		if p := currentPod(); p != nil {
			p.Exit(status)
		}
		exit(status)
	})
	swap(p, &utilruntime.ErrorHandlers, append(slices.Clip(utilruntime.ErrorHandlers),
		func(_ context.Context, err error, message string, _ ...any) { noteError(err, message) }))
	if !exact.Active() {
		swap[clientmetrics.TransportCreateCallsMetric](p, &clientmetrics.TransportCreateCalls, transportGuard{clientmetrics.TransportCreateCalls})
	}
	flags := saveFlags()
	p.process.AtEndOfRun(flags.restore)
	return flags
}
