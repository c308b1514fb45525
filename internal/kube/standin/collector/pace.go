package collector

import (
	"time"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// The real collector's client is rate-limited. Without that, a controller that keeps
// making dependents of a deleted owner would be answered as fast as it could call.
const (
	writeGap   = time.Second / 20
	writeBurst = 30

	// backlogKey is the turn of whichever object has waited longest.
	backlogKey = "/backlog"
)

// pace is a token bucket on virtual time, with the keys that wait for it.
type pace struct {
	// full is when the bucket will be full again.
	full    time.Time
	backlog actor.Queue
}

func (p *pace) spend(now time.Time) {
	if p.full.Before(now) {
		p.full = now
	}
	p.full = p.full.Add(writeGap)
}

// opens returns when there is next a token.
func (p *pace) opens() time.Time { return p.full.Add(-(writeBurst - 1) * writeGap) }

// inTurn works on a key now, or once those before it have had their tokens.
func (p *pace) inTurn(c actor.Client, key string, work func(key string) error) error {
	if key != backlogKey {
		if p.backlog.Len() == 0 && !c.Now().Before(p.opens()) {
			return work(key)
		}
		p.backlog.Push(key)
	}
	for p.backlog.Len() > 0 && c.Due(backlogKey, p.opens()) {
		if next := p.backlog.Pop(); work(next) != nil {
			c.WakeAfter(next, time.Second)
		}
	}
	return nil
}
