package zoo

import (
	"context"
	"errors"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// setUpReloader keeps each app's message in a ConfigMap, and restarts its pods when that changes.
func setUpReloader(o operator) error {
	const loaded = "zoo.reconsim.io/loaded"
	owed := map[string]bool{}
	return o.control().For(&App{}).Owns(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Complete(each(o, func(ctx context.Context, app *App) error {
		config := &corev1.ConfigMap{ObjectMeta: childOf(app, app.Name)}
		if err := o.ensure(ctx, app, config, func() {
			owed[app.Name] = owed[app.Name] || config.Data["message"] != app.Spec.Message
			config.Data = map[string]string{"message": app.Spec.Message}
		}); err != nil {
			return err
		}
		deployment := deploymentOf(app)
		if err := o.ensure(ctx, app, deployment, func() {
			deployment.Spec.Replicas = new(app.Spec.Replicas)
			// The bug: between the two writes, only memory knows that a restart is owed.
			if owed[app.Name] || deployment.UID == "" || !o.Buggy {
				metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, loaded, app.Spec.Message)
			}
		}); err != nil {
			return err
		}
		delete(owed, app.Name)
		return nil
	}))
}

// taintWhenLabelled gives a node the taint with a key for as long as it has the label with that key.
func taintWhenLabelled(key string) func(operator) error {
	return func(o operator) error {
		return o.control().For(&corev1.Node{}).Complete(each(o, func(ctx context.Context, node *corev1.Node) error {
			ours := func(taint corev1.Taint) bool { return taint.Key == key }
			wanted := node.Labels[key] == "true"
			if wanted == slices.ContainsFunc(node.Spec.Taints, ours) {
				return nil
			}
			patch := client.MergeFromWithOptions(node.DeepCopy(), client.MergeFromWithOptimisticLock{})
			if o.Buggy { // The bug: a merge patch replaces the whole list, with any entry added since the read.
				patch = client.MergeFrom(node.DeepCopy())
			}
			if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, ours); wanted {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
			}
			return o.Patch(ctx, node, patch)
		}))
	}
}

// template is the values for one rendering.
type template struct {
	mu     sync.Mutex
	values map[string]string
}

func (t *template) set(values map[string]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.values = values
}

func (t *template) render() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values
}

// setUpRenderers has two reconcilers each write one ConfigMap for every app.
func setUpRenderers(o operator) error {
	shared := &template{}
	setUp := func(role string) error {
		return o.control().Named(role).For(&App{}).Owns(&corev1.ConfigMap{}).Complete(each(o, func(ctx context.Context, app *App) error {
			t := &template{}
			if o.Buggy { // The bug: the lock guards each access, but the other reconciler gets in between two.
				t = shared
			}
			t.set(map[string]string{"role": role, "message": app.Spec.Message})
			config := &corev1.ConfigMap{ObjectMeta: childOf(app, app.Name+"-"+role), Immutable: new(true)}
			if err := o.mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(config), &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
				return err
			}
			config.Data = t.render()
			return o.Create(ctx, config)
		}))
	}
	return errors.Join(setUp("server"), setUp("client"))
}
