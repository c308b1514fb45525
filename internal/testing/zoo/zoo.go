// Package zoo holds small controllers that each have a bug and its fix, to measure the search by.
// The setting buggy switches a controller's bug on. Each has a scenario of its name, in the folder
// scenarios, with no fault and no invariant. Nothing in the search or the checks knows of them.
package zoo

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/sim"
)

// Options registers the whole zoo.
func Options() []sim.Option {
	return []sim.Option{
		manager("swallowed-error", setUpPublisher),
		manager("transient-made-terminal", setUpExposer),
		manager("ignored-conflict", setUpAcknowledger),
		manager("missing-watch", setUpFollower),
		manager("dropped-event", setUpReadinessReporter),
		process("unseen-state", runScratchCleaner),
		process("ignored-tombstone", runRosterKeeper),
		manager("timestamp-loop", setUpProber),
		manager("fight", setUpDeployer),
		manager("autoscaler", setUpAutoscaler),
		manager("clobbered-list", taintWhenLabelled("zoo.reconsim.io/maintenance")),
		manager("gpu-tainter", taintWhenLabelled("zoo.reconsim.io/gpu")),
		manager("stale-duplicate", setUpPool),
		manager("lost-reply-duplicate", setUpSnapshotter),
		manager("cloud-duplicate", setUpVolumeMaker),
		manager("crash-between-writes", setUpReloader),
		manager("stuck-finalizer", setUpRegistrar),
		manager("early-finalizer", setUpBucketKeeper),
		manager("delete-by-name", setUpReaper),
		manager("late-eviction", setUpEvictor),
		manager("shared-memory", setUpRenderers),
		manager("leaked-goroutine", setUpGatherer),
		manager("unchecked-reply", setUpConfigurer), greeters,
		manager("unsorted-names", setUpBalancer),
		manager("no-status-made-terminal", setUpAnnouncer),
	}
}

type settings struct {
	Buggy bool `json:"buggy"`
}

// operator is what each of the zoo's managers is given.
type operator struct {
	client.Client
	mgr ctrl.Manager
	settings
}

func manager(name string, setUp func(operator) error) sim.Option {
	return sim.Manager(name, func(mgr ctrl.Manager) error {
		addToScheme(mgr.GetScheme())
		o := operator{Client: mgr.GetClient(), mgr: mgr}
		if err := sim.EnvOf(mgr).Settings(&o.settings); err != nil {
			return err
		}
		return setUp(o)
	})
}

func process(name string, run func(context.Context, sim.Env, settings) error) sim.Option {
	return sim.Process(name, func(ctx context.Context, env sim.Env) error {
		var s settings
		if err := env.Settings(&s); err != nil {
			return err
		}
		return run(ctx, env, s)
	})
}

func addToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(groupVersion, &App{}, &AppList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
}

// objectFunc reconciles an object that exists.
type objectFunc[T client.Object] func(context.Context, T) (ctrl.Result, error)

func (f objectFunc[T]) Reconcile(ctx context.Context, object T) (ctrl.Result, error) {
	return f(ctx, object)
}

// each makes a reconciler of a function that is given the cached object and never asks for a requeue.
func each[T client.Object](o operator, sync func(context.Context, T) error) reconcile.Reconciler {
	return reconcile.AsReconciler(o, objectFunc[T](func(ctx context.Context, object T) (ctrl.Result, error) {
		if app, ok := any(object).(*App); ok && app.abandoned() {
			return ctrl.Result{}, nil
		}
		return ctrl.Result{}, sync(ctx, object)
	}))
}

func (o operator) control() *ctrl.Builder { return ctrl.NewControllerManagedBy(o.mgr) }
