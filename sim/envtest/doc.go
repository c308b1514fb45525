// Package envtest takes the place of controller-runtime's envtest. It has the same names, and needs no binaries:
//
//	import "github.com/reconsim/reconsim/sim/envtest" // was sigs.k8s.io/controller-runtime/pkg/envtest
//
// With that alone, a suite gets a simulated API server on the real clock. One more change puts the suite and
// its managers on virtual time, where waiting costs nothing and a seed decides all that happens:
//
//	RunSpecs(t, "Controller Suite", envtest.VirtualTime(t))
//
// [Test] and [Main] do the same for suites that use plain testing.
//
// With RECONSIM_ENVTEST=real, the same suite runs on controller-runtime's envtest and its binaries.
package envtest
