package zoo

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// setUpPublisher keeps each app's message in a ConfigMap.
func setUpPublisher(o operator) error {
	return o.control().For(&App{}).Owns(&corev1.ConfigMap{}).Complete(each(o, func(ctx context.Context, app *App) error {
		config := &corev1.ConfigMap{ObjectMeta: childOf(app, app.Name)}
		err := o.ensure(ctx, app, config, func() { config.Data = map[string]string{"message": app.Spec.Message} })
		if err != nil && o.Buggy {
			// The bug: the error is only logged, so nothing tries again.
			ctrl.LoggerFrom(ctx).Error(err, "cannot publish the message")
		} else if err != nil {
			return err
		}
		return o.report(ctx, app, AppStatus{Phase: "Published"})
	}))
}

var errNoPort = errors.New("spec.port is not set")

// setUpExposer gives each app a Service, and gives up on one that asks for no port.
func setUpExposer(o operator) error {
	expose := func(ctx context.Context, app *App) error {
		if app.Spec.Port == 0 {
			return errNoPort
		}
		service := &corev1.Service{
			ObjectMeta: childOf(app, app.Name),
			Spec:       corev1.ServiceSpec{Selector: labelsOf(app), Ports: []corev1.ServicePort{{}}},
		}
		if err := o.ensure(ctx, app, service, func() {
			service.Spec.Ports[0].Port, service.Spec.Ports[0].TargetPort = app.Spec.Port, intstr.FromInt32(app.Spec.Port)
		}); err != nil {
			return fmt.Errorf("cannot expose %s: %w", app.Name, err)
		}
		return o.report(ctx, app, AppStatus{Phase: "Exposed"})
	}
	return o.control().For(&App{}).Owns(&corev1.Service{}).Complete(each(o, func(ctx context.Context, app *App) error {
		err := expose(ctx, app)
		// The bug: every error is taken for the user's fault.
		if errors.Is(err, errNoPort) || apierrors.IsInvalid(err) || err != nil && o.Buggy {
			return reconcile.TerminalError(err)
		}
		return err
	}))
}

// setUpAcknowledger echoes each new spec in the status.
func setUpAcknowledger(o operator) error {
	return o.control().For(&App{}).WithEventFilter(predicate.GenerationChangedPredicate{}).Complete(each(o, func(ctx context.Context, app *App) error {
		err := o.report(ctx, app, AppStatus{ObservedGeneration: app.Generation, Value: app.Spec.Message})
		if apierrors.IsConflict(err) && o.Buggy {
			return nil // The bug: the newer version would bring another reconcile, but the filter drops it.
		}
		return err
	}))
}

// setUpGatherer reads two ConfigMaps at once, and counts their keys.
func setUpGatherer(o operator) error {
	type answer struct {
		keys int
		err  error
	}
	return o.control().For(&App{}).Complete(each(o, func(ctx context.Context, app *App) error {
		names := []string{"defaults", app.Spec.Source}
		answers := make(chan answer, len(names))
		if o.Buggy {
			answers = make(chan answer) // The bug: after the first error, nobody takes the other answer.
		}
		for _, name := range names {
			go func() {
				var source corev1.ConfigMap
				err := o.mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: name}, &source)
				answers <- answer{len(source.Data), err}
			}()
		}
		keys := 0
		for range names {
			got := <-answers
			if got.err != nil {
				return got.err
			}
			keys += got.keys
		}
		return o.report(ctx, app, AppStatus{Value: fmt.Sprint(keys, " keys")})
	}))
}
