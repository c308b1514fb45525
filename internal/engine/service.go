package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/replay"
)

// plainVerbs gives the effect of the verbs that start so.
var plainVerbs = map[string]replay.Effect{
	"get": replay.Reads, "list": replay.Reads, "watch": replay.Reads, "describe": replay.Reads,
	"create": replay.Creates, "update": replay.Updates, "patch": replay.Updates, "delete": replay.Deletes,
}

// completeServiceCall fills in a call's effect. It does not guess: a create taken for an update would hide a leak.
func completeServiceCall(call *replay.Call) error {
	if call.Service == "" || call.Verb == "" {
		return errors.New("a ServiceCall needs a Service and a Verb")
	}
	known := false
	for prefix, effect := range plainVerbs { // No verb starts with two of them, so the order does not matter.
		if call.Effect == "" && strings.HasPrefix(strings.ToLower(call.Verb), prefix) {
			call.Effect = effect
		}
		known = known || call.Effect == effect
	}
	if !known {
		return fmt.Errorf("say what the verb %q of %s does: set the ServiceCall's Effect to replay.Reads, Creates, Updates or Deletes", call.Verb, call.Service)
	}
	return nil
}

// CallService runs do, a call to an outside service, when the scheduler says so and unless a fault refuses it.
func (p *Process) CallService(ctx context.Context, logged *replay.Call, do func() error) error {
	if err := completeServiceCall(logged); err != nil {
		p.complain(&p.engine.misuse, fmt.Sprintf("controller %s: %v", p.Name(), err))
		return err
	}
	logged.Source, logged.CalledFrom = callsite.Here()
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
