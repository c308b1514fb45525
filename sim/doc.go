// Package sim runs real Kubernetes controllers in a simulated cluster, on virtual time, the same on every run.
//
// Register a controller with [Manager], [Process] or [Main], and run scenario files against it with [Test]:
//
//	func TestOperator(t *testing.T) {
//		sim.Test(t, "testdata/*.yaml", sim.Manager("web", func(mgr ctrl.Manager) error {
//			return (&WebReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr)
//		}))
//	}
//
// A failure names the promise that was broken, and shows the few events that explain it.
// [Explore] searches for faults and orderings that break one, and [Run] runs a scenario value.
//
// Runs in one process take turns. While one lasts it takes over the global random sources, klog, GOMAXPROCS
// and, if it has a [Network], the default transport and resolver. It gives them back afterwards.
// Real sockets and cgo are not simulated.
package sim
