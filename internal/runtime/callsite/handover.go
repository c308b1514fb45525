package callsite

import (
	"sync/atomic"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
)

// handover is the place of a request that another goroutine will carry.
type handover struct {
	source, calledFrom string
	// taken keeps a later request, which was not handed over, from getting this place.
	taken atomic.Bool
}

// HandOver leaves the calling goroutine's place to the goroutines that it starts next.
func HandOver() {
	place := &handover{}
	place.source, place.calledFrom = Here()
	bubble.HandDown(place)
}

// OfRequest is [Here] or, on a goroutine that only carries a request, the place that was handed over with it.
func OfRequest() (source, calledFrom string) {
	place := bubble.HandedDown[*handover]()
	unused := place != nil && !place.taken.Swap(true)
	if source, calledFrom = Here(); source == "" && unused {
		return place.source, place.calledFrom
	}
	return source, calledFrom
}
