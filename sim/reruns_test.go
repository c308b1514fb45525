package sim_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// unmanaged makes a controller for each name with controller.NewUnmanaged, and starts it itself.
func unmanaged(names ...string) sim.Option {
	return runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		var c controller.Controller
		for _, name := range names {
			var err error
			c, err = controller.NewUnmanaged(name, controller.Options{
				Reconciler: reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, mark}),
			})
			if err != nil {
				return err
			}
		}
		maps := source.Kind[client.Object](mgr.GetCache(), &corev1.ConfigMap{}, &handler.EnqueueRequestForObject{})
		return errors.Join(c.Watch(maps), c.Start(ctx))
	})
}

func TestAnUnmanagedControllerCanStartAgain(t *testing.T) {
	const marked = `{expect: {object: cm/a, match: {data: {seen: "yes"}}}}`
	for range 2 {
		mustPass(t, oneMap+"steps: [settle, {crash: {controller: c}}, "+marked+"]", unmanaged("own"))
	}
	twice := sim.Run(t, parse(t, oneMap), unmanaged("own", "own"))
	wantFinding(t, twice, replay.Violated, "controller-error", "name own already exists")
}

func TestTheKindOfQueueIsEachRunsOwn(t *testing.T) {
	// Only the priority queue puts a change before the objects of the first list.
	const scenario = threeMaps + `steps: [{patch: {object: cm/c, merge: {data: {want: first}}}}]`
	var priorities bool
	program := onMaps(mark, sim.ManagerOptions(func(o *ctrl.Options) { o.Controller.UsePriorityQueue = &priorities }))
	var first []string
	for _, priorities = range []bool{true, false, true} {
		first = append(first, writesOf(mustPass(t, scenario, program))[0].Call.Ref.Name)
	}
	if want := []string{"c", "a", "c"}; !slices.Equal(first, want) {
		t.Errorf("the runs began with %v, want %v", first, want)
	}
}

func TestAControllerThatMakesACertificateRepeats(t *testing.T) {
	issuer := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.Data != nil {
			return ctrl.Result{}, nil
		}
		authority, err1 := rsa.GenerateKey(rand.Reader, 1024)
		leaf, err2 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		der, err3 := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, leaf.Public(), authority)
		if err := errors.Join(err1, err2, err3); err != nil {
			panic(err)
		}
		obj.Data = map[string]string{"certificate": hex.EncodeToString(der)}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	})
	for seed := range 3 {
		run := func() *replay.Log { return mustPass(t, threeMaps+fmt.Sprint("seed: ", seed), issuer).Log() }
		if at := replay.FirstDifference(run(), run()); at != 0 {
			t.Errorf("seed %d: two runs differ at #%d", seed, at)
		}
	}
}

func TestANilSourceOfKeysIsNotBlamedOnTheController(t *testing.T) {
	result := sim.Run(t, parse(t, oneMap), onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) {
		_, err := ecdsa.GenerateKey(elliptic.P256(), nil)
		return ctrl.Result{}, err
	}))
	wantFinding(t, result, replay.Invalid, "invalid", "Pass crypto/rand.Reader")
}
