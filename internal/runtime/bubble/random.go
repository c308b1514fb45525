package bubble

import (
	"crypto/rand"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

// seededKeys makes the crypto packages take their keys from the reader that they are given, as before Go 1.26.
const seededKeys = "cryptocustomrand=1"

// ownersRandom gives seeded bytes to the run's goroutines, and real ones to the rest of the process.
type ownersRandom struct {
	stream int
	real   io.Reader
}

var (
	// unowned stands for the goroutines of time.AfterFunc, which inherit no owner. It is nil between runs.
	unowned      atomic.Pointer[Owner]
	cryptoRandom = ownersRandom{cryptoStream, rand.Reader}
)

// Set for each run, the variable would race with any TLS connection that another test has left closing.
func init() { rand.Reader = cryptoRandom }

// seedRandom gives a run its own random bytes, even if the program has put another reader in place.
func seedRandom(seed int64) (restore func()) {
	unowned.Store(NewOwner("", seed))
	uuid.SetRand(ownersRandom{uuidStream, cryptoRandom.real})
	// The variable is written only if the program has changed it, since any write can race.
	own := rand.Reader
	if own != cryptoRandom {
		rand.Reader = cryptoRandom
	}
	return func() {
		if own != cryptoRandom || rand.Reader != cryptoRandom {
			rand.Reader = own
		}
		uuid.SetRand(nil)
		unowned.Store(nil)
	}
}

func (r ownersRandom) Read(p []byte) (int, error) {
	nobody := unowned.Load()
	if nobody == nil {
		return r.real.Read(p)
	}
	if len(p) == 1 && readsFor(shifter) {
		return 1, nil
	}
	owner := currentMark().owner
	if owner == nil {
		if !Inside() {
			return r.real.Read(p)
		}
		owner = nobody
	}
	if len(p) >= minPrimeBytes && readsFor(primeSearch) {
		key := primeKey{size: len(p)}
		_, err := owner.read(r.stream, key.seed[:])
		return copy(p, key.prime()), err
	}
	return owner.read(r.stream, p)
}

// shifter throws away one byte, or none, by chance, so that nobody can rely on the keys that a stream gives.
const shifter = "crypto/internal/randutil.MaybeReadByte"

// readsFor reports whether a function is behind a read. The size cannot tell: a generated password may have any.
func readsFor(function string) bool {
	var callers [5]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for range callers {
		if frame, _ := frames.Next(); frame.Function == function {
			return true
		}
	}
	return false
}

// NilReader is what to tell the user when [PanickedOnNilReader] reports true.
const NilReader = "a crypto function was given a nil source of random bytes, which Go ignores and a run needs for " +
	"seeding. Pass crypto/rand.Reader, or set GODEBUG=cryptocustomrand=0 and leave keys to chance"

// PanickedOnNilReader reports whether a panic, given by its [Frames], comes from seeding keys and is no bug.
func PanickedOnNilReader(frames []string) bool {
	in := func(prefixes ...string) func(string) bool {
		return func(frame string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame, prefix) })
		}
	}
	reads := in("io.ReadAtLeast ", "io.ReadFull ")
	caller := slices.IndexFunc(frames, func(frame string) bool { return !reads(frame) })
	return caller == 0 && in(shifter)(frames[0]) || caller > 0 && in("crypto/internal/", "crypto/rand.Prime ")(frames[caller])
}

// Inside reports whether the calling goroutine is in a bubble.
func Inside() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Only a bubble's clock lacks a monotonic reading.
}
