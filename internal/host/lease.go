package host

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/reconsim/reconsim/internal/engine"
)

// restingLock is a leader's lock that leaves out the renewals which nothing could notice.
// It is also one of the manager's runnables, to learn when that stops.
type restingLock struct {
	*resourcelock.LeaseLock
	process *engine.Process
	running atomic.Pointer[context.Context]
	renewed bool
}

func (l *restingLock) NeedLeaderElection() bool { return false }

func (l *restingLock) Start(ctx context.Context) error {
	l.running.Store(&ctx)
	return nil
}

func (l *restingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if running := l.running.Load(); running != nil && l.renewed && record.HolderIdentity == l.Identity() {
		asked := metav1.Now()
		if !l.process.AwaitRenewal(l.LeaseMeta.Namespace, l.LeaseMeta.Name, (*running).Done()) {
			return nil
		}
		if now := metav1.Now(); !now.Equal(&asked) {
			// The elector's deadline ran during the rest. The lock's client has a timeout of its own.
			ctx, record.RenewTime = context.WithoutCancel(ctx), now
		}
	}
	err := l.LeaseLock.Update(ctx, record)
	l.renewed = err == nil
	return err
}
