package bubble

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"math/big"
	"runtime/debug"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inRun[T any](seed int64, f func() T) (result T) {
	Run(start, Settings{Seed: seed}, func(*Bubble) {
		NewOwner("web", seed).Mark(nil)
		result = f()
	})
	return result
}

// password reads one byte at a time, as the crypto packages do to make their output differ.
func password() (letters []byte) {
	for range 16 {
		letters = append(letters, 'a'+byte(must(rand.Int(rand.Reader, big.NewInt(26))).Int64()))
	}
	return letters
}

func TestKeysFollowTheSeed(t *testing.T) {
	for name, generate := range map[string]func() []byte{
		"RSA":   func() []byte { return must(rsa.GenerateKey(rand.Reader, 1024)).N.Bytes() },
		"ECDH":  func() []byte { return must(ecdh.X25519().GenerateKey(rand.Reader)).Bytes() },
		"prime": func() []byte { return must(rand.Prime(rand.Reader, 64)).Bytes() },
		"ECDSA certificate": func() []byte {
			key, template := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &x509.Certificate{}
			return must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
		},
		"password": password,
	} {
		draw := func() string { return string(generate()) + string(password()) }
		first := inRun(1, draw)
		for range 8 {
			if again := inRun(1, draw); again != first {
				t.Errorf("%s: seed 1 gave %x and %x", name, first, again)
				break
			}
		}
		if other := inRun(2, draw); other[:8] == first[:8] || strings.Count(first, first[len(first)-1:]) > 12 {
			t.Errorf("%s: seed 1 gave %x, and seed 2 gave %x", name, first, other)
		}
	}
}

func TestThePrimesOfAKeyAreRemembered(t *testing.T) {
	twoKeys := func() [2]*rsa.PrivateKey {
		return [2]*rsa.PrivateKey{must(rsa.GenerateKey(rand.Reader, 1024)), must(rsa.GenerateKey(rand.Reader, 1024))}
	}
	primes.Clear()
	before := primeCount.Load()
	keys := inRun(77, twoKeys)
	found := primeCount.Load()
	if inRun(77, twoKeys); found < before+4 || primeCount.Load() != found {
		t.Errorf("the first run looked for %d primes, and the second for %d", found-before, primeCount.Load()-found)
	}
	if err := keys[0].Validate(); err != nil || keys[0].Equal(keys[1]) {
		t.Errorf("want two sound keys that differ: %v", err)
	}
}

func TestOnlyANilReaderThatGoIgnoresIsExcused(t *testing.T) {
	excused := func(f func()) bool {
		return inRun(1, func() (is bool) {
			defer func() { is = recover() != nil && PanickedOnNilReader(Frames(string(debug.Stack()))) }()
			f()
			return false
		})
	}
	for range 8 { // Where it panics is left to chance.
		if !excused(func() { _, _ = ecdsa.GenerateKey(elliptic.P256(), nil) }) ||
			!excused(func() { _, _ = rsa.GenerateKey(nil, 1024) }) {
			t.Fatal("making a key is not excused")
		}
	}
	if excused(func() { _, _ = rand.Int(nil, big.NewInt(9)) }) || excused(func() { panic("boom") }) {
		t.Error("a panic that Go would have too is excused")
	}
	t.Setenv("GODEBUG", "cryptocustomrand=0")
	if excused(func() { must(ecdsa.GenerateKey(elliptic.P256(), nil)) }) {
		t.Error("the remedy does not work")
	}
}
