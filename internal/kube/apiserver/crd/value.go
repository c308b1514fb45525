package crd

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
)

// wholeNumbers turns 2.0 into 2, as writing JSON and reading it back does.
func wholeNumbers(value any) (whole int64, ok bool) {
	switch value := value.(type) {
	case float64:
		return int64(value), value == math.Trunc(value) && math.Abs(value) < 1<<53
	case map[string]any:
		for key, item := range value {
			if whole, ok := wholeNumbers(item); ok {
				value[key] = whole
			}
		}
	case []any:
		for i, item := range value {
			if whole, ok := wholeNumbers(item); ok {
				value[i] = whole
			}
		}
	}
	return 0, false
}

// Equal compares decoded JSON values, several times faster than reflection does.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Size estimates the length of a decoded JSON value's encoding.
func Size(value any) int {
	size := 2
	switch value := value.(type) {
	case string:
		size += len(value)
	case map[string]any:
		for key, item := range value {
			size += len(key) + 4 + Size(item)
		}
	case []any:
		for _, item := range value {
			size += 1 + Size(item)
		}
	}
	return size
}

var hashSeed = maphash.MakeSeed()

// hash is the same for equal decoded JSON values, within a process.
func hash(value any) uint64 {
	switch value := value.(type) {
	case string:
		return maphash.String(hashSeed, value)
	case map[string]any:
		return hashExcept(value, "")
	case []any:
		sum := uint64(']')
		for _, item := range value {
			sum = mix(sum, hash(item))
		}
		return sum
	}
	// The hash of an interface value does not tell types apart, and 1 must not pass for true.
	_, isBool := value.(bool)
	_, isInteger := value.(int64)
	return mix(maphash.Comparable(hashSeed, value), maphash.Comparable(hashSeed, [2]bool{isBool, isInteger}))
}

// hashExcept leaves out one field, unless its name is empty.
func hashExcept(fields map[string]any, skipped string) uint64 {
	sum := uint64('}')
	for name, item := range fields {
		if name != skipped || skipped == "" {
			sum += mix(maphash.String(hashSeed, name), hash(item))
		}
	}
	return sum
}

func mix(a, b uint64) uint64 { return maphash.Comparable(hashSeed, [2]uint64{a, b}) }
