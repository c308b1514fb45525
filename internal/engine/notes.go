package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
)

// note is an event that a controller's goroutine has left for the scheduler to log.
type note struct {
	process *Process
	pass    *Pass
	event   *replay.Event
	// then runs on the scheduler once the event is logged.
	then func()
}

func (p *Process) note(n note) {
	n.process = p
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.notes) <= maxNotes {
		e.notes = append(e.notes, n)
	}
	e.bubble.Wake()
}

var noteOrder = map[replay.Type]int{replay.Read: 0, replay.Panicked: 1, replay.Ended: 2, replay.Stopped: 3}

func compareNotes(a, b note) int {
	if order := cmp.Or(
		cmp.Compare(a.process.controller.order, b.process.controller.order),
		cmp.Compare(noteOrder[a.event.Type], noteOrder[b.event.Type]),
		cmp.Compare(a.pass.seq(), b.pass.seq()),
	); order != 0 || a.event.Call == nil {
		return cmp.Or(order, strings.Compare(a.event.Note, b.event.Note))
	}
	return compareRequests(a.event.Call, b.event.Call)
}

func (e *engine) logNotes(notes []note) {
	if len(notes) > maxNotes {
		e.inconclusive("limit", "%s made more than %d cached reads without a call or a pause", notes[maxNotes].process.Name(), maxNotes)
	}
	e.logReorders()
	slices.SortStableFunc(notes, compareNotes)
	for i, n := range notes {
		repeated := i > 0 && n.event.Type == replay.Read && compareNotes(notes[i-1], n) == 0
		if repeated || n.process.dead.Load() || n.event.Type == replay.Ended && !n.pass.isOpen() {
			continue
		}
		if n.event.Type == replay.Read {
			e.lastReads.share(n.event)
		}
		e.log(n.process.attribute(n.event, n.pass))
		if n.then != nil {
			n.then()
		}
	}
}

// lastReads holds the last cached read that differed, for each thing that a line asked for.
type lastReads map[readAt]*replay.Event

type readAt struct {
	readKey
	source, calledFrom string
}

type readKey struct {
	ref            replay.Ref
	labels, fields string
}

// share makes a read that found nothing new point to the earlier one's parts, so that polling adds little to the log.
func (r lastReads) share(read *replay.Event) {
	key := readAt{readKey{read.Call.Ref, read.Call.Labels, read.Call.Fields}, read.Call.Source, read.Call.CalledFrom}
	if last := r[key]; last != nil && *last.Call == *read.Call && slices.Equal(last.Seen, read.Seen) {
		read.Call, read.Seen = last.Call, last.Seen
	} else {
		r[key] = read
	}
}
