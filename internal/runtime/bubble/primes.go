package bubble

import (
	"math/big"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// Looking for an RSA key's primes takes longer than all the rest of a typical run, and an operator that makes its own
// certificates looks for the same ones in each. So the first candidate that it draws is a prime, which is remembered.

// primeSearch draws candidates until one is prime.
const primeSearch = "crypto/internal/fips140/rsa.randomPrime"

// minPrimeBytes is the size of a prime in a key of 1024 bits, the smallest that Go makes.
const minPrimeBytes = 64

// maxPrimes bounds the memory.
const maxPrimes = 4096

type primeKey struct {
	seed [32]byte
	size int
}

var (
	primes     sync.Map
	primeCount atomic.Int32
)

// prime returns a prime of key.size bytes with its two top bits set, as RSA wants. It depends on the key alone.
func (key primeKey) prime() []byte {
	if known, found := primes.Load(key); found {
		return known.([]byte)
	}
	source, candidate := rand.NewChaCha8(key.seed), make([]byte, key.size)
	// At least one in a few thousand candidates is prime.
	for n := new(big.Int); !n.SetBytes(candidate).ProbablyPrime(0); {
		_, _ = source.Read(candidate) // It never fails.
		candidate[0] |= 0b1100_0000
		candidate[key.size-1] |= 1
	}
	if primeCount.Add(1) > maxPrimes {
		primes.Clear()
		primeCount.Store(1)
	}
	primes.Store(key, candidate)
	return candidate
}
