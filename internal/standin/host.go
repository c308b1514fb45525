package standin

import (
	"time"

	"github.com/reconsim/reconsim/internal/apiserver"
)

// Host is the run that the stand-ins act in. Everything happens on one goroutine.
type Host interface {
	Now() time.Time
	// Do sends a request in a stand-in's name. Its changes are observed before it returns.
	Do(standIn string, req *apiserver.Request) *apiserver.Response
	// Schedule asks for a turn on a key. Asking again before that turn keeps the earlier time.
	Schedule(standIn, key string, at time.Time)
	// NotModelled reports something that the real controller would act on and the stand-in cannot.
	NotModelled(what string)
}
