package bubble

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"math/rand/v2"
	"runtime/pprof"
	"sync"
	"unsafe"
)

// A goroutine's profiler labels are the one thing that it hands down to those that it starts,
// so they tell whose a call is even if its context was dropped.
//
//go:linkname profilerLabels runtime/pprof.runtime_getProfLabel
func profilerLabels() unsafe.Pointer

const ownerLabel = "reconsim"

// Owner stands for one program in the bubble, with its own streams of random bytes.
type Owner struct {
	name string
	seed int64

	mu      sync.Mutex
	streams [streamCount]*rand.ChaCha8
}

// NewOwner returns an owner whose random bytes depend on the name and seed alone.
func NewOwner(name string, seed int64) *Owner { return &Owner{name: name, seed: seed} }

type mark struct {
	owner       *Owner
	value, note any
}

var marks struct {
	sync.Mutex
	byLabels map[unsafe.Pointer]mark
}

// Mark makes the calling goroutine, and those that it starts from now on, the owner's.
// [Marked] returns value for them.
func (o *Owner) Mark(value any) { setMark(mark{owner: o, value: value}) }

// HandDown adds a note to the mark of the calling goroutine, and of those that it starts from now on.
func HandDown(note any) {
	if m := currentMark(); m.owner != nil {
		m.note = note
		setMark(m)
	}
}

// HandedDown returns the calling goroutine's note, if it is a T.
func HandedDown[T any]() T {
	note, _ := currentMark().note.(T)
	return note
}

func setMark(m mark) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(ownerLabel, m.owner.name)))
	marks.Lock()
	defer marks.Unlock()
	if marks.byLabels == nil {
		marks.byLabels = map[unsafe.Pointer]mark{}
	}
	marks.byLabels[profilerLabels()] = m
}

// Marked returns the value that the calling goroutine was marked with, if it is a T.
func Marked[T any]() T {
	value, _ := currentMark().value.(T)
	return value
}

func currentMark() mark {
	marks.Lock()
	defer marks.Unlock()
	return marks.byLabels[profilerLabels()]
}

func forgetMarks() {
	marks.Lock()
	defer marks.Unlock()
	marks.byLabels = nil
}

// UUIDs have their own stream: each reconcile draws one, and must not shift generated passwords.
const (
	cryptoStream = iota
	uuidStream
	streamCount
)

func (o *Owner) read(stream int, p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streams[stream] == nil {
		name := fnv.New128a()
		name.Write([]byte(o.name))
		key := binary.BigEndian.AppendUint64(name.Sum(nil), uint64(o.seed))
		o.streams[stream] = rand.NewChaCha8([32]byte(binary.BigEndian.AppendUint64(key, uint64(stream))))
	}
	return o.streams[stream].Read(p)
}
