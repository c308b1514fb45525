package invariants_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/sim"
)

type specError struct{}

func (specError) Error() string { return "no such size" }

// secretMaker gives each ConfigMap with a size a Secret. Its fields say what it makes of errors.
type secretMaker struct {
	invalid, failed func(error) error
	// warmUp is how many reconciles fail at first, and poll the RequeueAfter of those that succeed.
	warmUp     int
	poll       time.Duration
	olderQueue bool
}

func same(err error) error { return err }

func (m secretMaker) option() sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		c, attempts := mgr.GetClient(), 0
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).WithOptions(controller.Options{UsePriorityQueue: new(!m.olderQueue)}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				var parent corev1.ConfigMap
				if err := c.Get(ctx, req.NamespacedName, &parent); err != nil || req.Name != "m" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				if attempts++; attempts <= m.warmUp {
					return ctrl.Result{}, errors.New("still warming up")
				}
				if parent.Data["size"] == "" {
					metav1.SetMetaDataAnnotation(&parent.ObjectMeta, "problem", "size")
					return ctrl.Result{}, m.invalid(errors.Join(specError{}, c.Update(ctx, &parent)))
				}
				child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
				if err := errors.Join(ctrl.SetControllerReference(&parent, child, c.Scheme()), client.IgnoreAlreadyExists(c.Create(ctx, child))); err != nil {
					return ctrl.Result{}, m.failed(err)
				}
				return ctrl.Result{RequeueAfter: m.poll}, nil
			}))
	})
}

func TestTerminalErrorsNotRequeued(t *testing.T) {
	const (
		invalid    = "{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {other: x}}},"
		valid      = "{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {size: x}}},"
		failCreate = "{fail: {call: {verb: create}, code: 500}},"
		retried    = "after a permanent failure"
	)
	correct := secretMaker{invalid: reconcile.TerminalError, failed: same}
	plain := secretMaker{invalid: same, failed: same}.option()
	flattened := secretMaker{invalid: func(err error) error { return errors.New(reconcile.TerminalError(err).Error()) }}.option()
	wrapped := secretMaker{invalid: func(err error) error { return fmt.Errorf("m: %w", reconcile.TerminalError(err)) }}.option()
	check(t, "terminal-errors-not-requeued", "", "", []example{
		{name: "its own write wakes it", steps: invalid, controller: correct.option()},
		{name: "wrapped", steps: invalid, controller: wrapped},
		{name: "a watch event", steps: invalid + `settle, {patch: {object: cm/m, merge: {data: {other: z}}}}`, controller: correct.option()},
		{name: "one that arrives mid-run", controller: correct.option(),
			steps: `{interleave: {before: {verb: update}, steps: [{patch: {object: cm/m, merge: {data: {other: z}}}}]}},` + invalid},
		{name: "a restart", steps: invalid + "settle, {crash: {controller: c}}", controller: correct.option()},
		{name: "a resync", steps: invalid + "{wait: 25h}", controller: correct.option()},
		{name: "the older queue's earlier timer", steps: valid + `{wait: 10s}, {patch: {object: cm/m, merge: {data: {size: null}}}}`,
			controller: secretMaker{invalid: reconcile.TerminalError, poll: time.Minute, olderQueue: true}.option()},
		{name: "a transient error is retried", steps: "{fail: {call: {verb: create}, code: 500, times: 8}}," + valid, controller: correct.option()},
		{name: "an error that retrying cures", steps: valid, controller: secretMaker{warmUp: 8}.option()},
		{name: "a terminal error joined with a failed write", steps: "{fail: {call: {verb: update}, code: 500}}," + invalid, controller: correct.option()},
		{name: "retried for ever", steps: invalid, controller: plain, want: retried},
		{name: "retried until it is repaired", steps: invalid + "{wait: 1m}," + valid, controller: plain, want: retried},
		{name: "flattened", steps: invalid, controller: flattened, want: "wrap it with %w"},
		{name: "permanent by its text", with: "permanent: no such", steps: invalid + "{wait: 20ms}," + valid, controller: plain, want: retried},
		{name: "or by its type", with: "types: [invariants_test.specError]", steps: invalid + "{wait: 20ms}," + valid, controller: plain, want: retried},
		{name: "only what is named is", with: "permanent: something else", steps: invalid, controller: plain},
		{name: "a transient error made terminal", steps: failCreate + valid, controller: secretMaker{failed: reconcile.TerminalError}.option(), want: "has no child"},
		{name: "or swallowed", steps: failCreate + valid, controller: secretMaker{failed: func(error) error { return nil }}.option(), want: "has no child"},
		{name: "the child exists all the same", steps: "{loseReply: {call: {verb: create}}}," + valid, controller: secretMaker{failed: reconcile.TerminalError}.option()},
		{name: "the named child", with: "child: secret", steps: valid, controller: correct.option()},
		{name: "another child", with: "child: pods", steps: valid, controller: correct.option(), want: "owns no pods"},
		{name: "an invalid object needs none", with: "child: pods", steps: invalid, controller: correct.option()},
		{name: "no object", controller: correct.option(), want: "idle"},
	})
}
