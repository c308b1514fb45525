// Package exact is the running side of the exact runtime: a patched Go runtime
// in which map order, select, timer ties and math/rand/v2 follow a run's seed,
// and in which time passes while goroutines wait for a mutex. The package
// overlay writes the patch. On stock Go everything here does nothing.
package exact

// seedBubble is set by a file that the overlay adds to this package.
var seedBubble func(seed uint64)

// Active reports whether this program was built with the exact runtime.
func Active() bool { return seedBubble != nil }

// Seed makes the caller's synctest bubble exact. Call it first thing inside the
// bubble; bubbles that never call it behave as on stock Go.
func Seed(seed int64) {
	if seedBubble != nil {
		seedBubble(uint64(seed))
	}
}
