// Package queuemetrics switches off the metrics of client-go's work queues. For them each named
// queue wakes twice a second, which is most of the cost of a long, idle run.
package queuemetrics

import (
	_ "unsafe" // for go:linkname

	"k8s.io/client-go/util/workqueue"
)

// workqueue.SetProvider works only once, and controller-runtime has used that up.
//
//go:linkname provider k8s.io/client-go/util/workqueue.globalMetricsProvider
var provider workqueue.MetricsProvider

// none is client-go's own, unexported default, for which alone it starts no ticker. Packages are
// initialized in the order of their paths as their imports allow, so this one must import nothing more.
var none = provider

// Suspend lasts until restore is called.
func Suspend() (restore func()) {
	installed := provider
	provider = none
	return func() { provider = installed }
}
