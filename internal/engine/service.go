package engine

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsim/reconsim/internal/apiserver"
	"github.com/reconsim/reconsim/replay"
)

// CallService runs do, a call to an outside service, when the scheduler says so and unless a fault refuses it.
func (p *Process) CallService(ctx context.Context, logged *replay.Call, do func() error) error {
	request := p.newCall(p.passOf(ctx), logged)
	if got := p.wait(ctx, request); got.err != nil {
		return got.err
	} else if got.response != nil {
		return got.response.Err
	}

	err := do()
	served := &apiserver.Response{Code: http.StatusOK}
	if err != nil {
		served.Code, served.Err = http.StatusInternalServerError, &apierrors.StatusError{}
		served.Err.ErrStatus.Message = err.Error()
		for _, link := range ErrorResult(err).Errors {
			if link.Code != 0 {
				served.Code = link.Code
				break
			}
		}
	}
	reply := p.newCall(request.pass, logged)
	reply.plan, reply.sent = request.plan, request.sent
	reply.turn = func() { p.engine.finish(reply, served, nil) }
	switch got := p.wait(context.WithoutCancel(ctx), reply); {
	case got.err != nil:
		return got.err
	case got.response != served:
		return got.response.Err
	}
	return err
}
