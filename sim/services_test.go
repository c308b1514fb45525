package sim_test

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestAnOutsideCallMustSayWhatItDoes(t *testing.T) {
	const lostReply = oneMap + "checks: [same-outcome]\nschedule: [{loseReply: {call: {service: cloud}}}]"
	// It takes another name for each try, and so leaks what a lost reply made.
	leaking := func(call sim.ServiceCall) sim.Option {
		return sim.Process("c", func(ctx context.Context, env sim.Env) error {
			call.Resource = "disks"
			for _, call.Name = range []string{"a", "b"} {
				if env.Call(ctx, call, func() error { return nil }) == nil {
					break
				}
			}
			return nil
		})
	}
	for _, call := range []sim.ServiceCall{{Service: "cloud", Verb: "CreateDisk"}, {Service: "cloud", Verb: "provision", Effect: replay.Creates}} {
		wantFinding(t, sim.Run(t, parse(t, lostReply), leaking(call)), replay.Violated, "same-outcome", "disks")
	}
	for want, call := range map[string]sim.ServiceCall{
		`the verb "provision"`: {Service: "cloud", Verb: "provision"},
		`the verb "create"`:    {Service: "cloud", Verb: "create", Effect: "makes"},
		"needs a Service":      {Verb: "create"},
	} {
		wantFinding(t, sim.Run(t, parse(t, oneMap), leaking(call)), replay.Invalid, "invalid", want)
	}
}

func TestAnOutsideServiceTakesFaultsAndOutlivesACrash(t *testing.T) {
	var disks *int
	provision := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		env := sim.EnvOf(mgr)
		disks = sim.Shared(env, "cloud", func() *int { return new(0) })
		if obj.Data != nil {
			return ctrl.Result{}, nil
		}
		if err := env.Call(ctx, sim.ServiceCall{Service: "cloud", Verb: "create", Resource: "disks", Name: obj.Name}, func() error {
			*disks++
			return nil
		}); err != nil {
			return ctrl.Result{}, err
		}
		return mark(ctx, mgr, obj)
	})
	result := mustPass(t, oneMap+`steps:
  - fail: {call: {service: cloud}, code: 503}
  - loseReply: {call: {service: cloud, nth: 2}}
  - crash: {controller: c, after: {service: cloud, nth: 3}}
  - delay: {call: {service: cloud, nth: 4}, for: 1h}`, provision)
	writes := writesOf(result)
	if !slices.Equal(codesOf(writes), []int{503, 504, 200, 200, 200}) || *disks != 3 || writes[3].At < time.Hour {
		t.Errorf("made %d disks through %v", *disks, writes)
	}
}
