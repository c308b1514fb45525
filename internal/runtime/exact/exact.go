// Package exact is the running side of the exact runtime: a patched Go runtime
// in which map order, select, timer ties and math/rand/v2 follow a run's seed,
// and in which time passes while goroutines wait for a mutex. The package
// overlay writes the patch. On stock Go everything here does nothing.
package exact

import "runtime"

// seeder is the method that the patch adds to a type of package runtime. Asking
// for it at run time needs neither a build tag nor a change to this package,
// which an overlay could not make in the module cache.
type seeder interface{ ReconsimSeed(seed uint64) }

var patched, _ = any(new(runtime.Frames)).(seeder)

// Active reports whether this program was built with the exact runtime.
func Active() bool { return patched != nil }

// Seed makes the caller's synctest bubble exact. Call it first thing inside the
// bubble; bubbles that never call it behave as on stock Go.
//
// With an even seed, the same keys are ranged over in the same order all through
// the bubble. With an odd one, the order is drawn again whenever time moves.
func Seed(seed int64) {
	if patched != nil {
		patched.ReconsimSeed(uint64(seed))
	}
}
