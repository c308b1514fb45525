package crd

import "k8s.io/utils/lru"

// cacheSize is above the number of definitions in a scenario, or of writes to one kind in a small run.
// It bounds what a long search keeps.
const cacheSize = 256

// Cache remembers work across runs. It is safe for concurrent use.
type Cache[K comparable, V any] struct{ recent *lru.Cache }

// NewCache returns an empty cache.
func NewCache[K comparable, V any]() Cache[K, V] { return Cache[K, V]{lru.New(cacheSize)} }

// Get returns the key's value, working it out if it is not known. A failure is not remembered.
func (c Cache[K, V]) Get(key K, work func() (V, error)) (V, error) {
	if known, ok := c.recent.Get(key); ok {
		return known.(V), nil
	}
	value, err := work()
	if err == nil {
		c.recent.Add(key, value)
	}
	return value, err
}
