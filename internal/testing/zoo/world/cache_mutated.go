// https://github.com/kubeflow/mpi-operator/pull/819
// A lister's own Job is edited and then sent; if that update fails, the retry finds the cache already as wanted.

package world

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	"k8s.io/client-go/kubernetes"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

func setUpCacheMutated(mgr ctrl.Manager, b base) error {
	cs, err := kubernetes.NewForConfig(mgr.GetConfig())
	if err != nil {
		return err
	}
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	informer := batchinformers.NewJobInformer(cs, "", 0, byNamespace)
	jobs := batchlisters.NewJobLister(informer.GetIndexer())
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		informer.RunWithContext(ctx)
		return nil
	})); err != nil {
		return err
	}
	sync := func(ctx context.Context, t *Training) error {
		if !informer.HasSynced() {
			return notReady{"Starting", "the cache of Jobs is filling", time.Second}
		}
		job, err := jobs.Jobs(t.Namespace).Get(short(t.Name))
		if apierrors.IsNotFound(err) {
			job = newJob(t, t.Spec.Image)
			job.Spec.Suspend = new(t.Spec.Suspend)
			if err := controllerutil.SetControllerReference(t, job, b.Scheme()); err != nil {
				return err
			}
			_, err = cs.BatchV1().Jobs(t.Namespace).Create(ctx, job, metav1.CreateOptions{})
			return err
		} else if err != nil {
			return err
		}
		if err := usable(t, job); err != nil || ptr.Deref(job.Spec.Suspend, false) == t.Spec.Suspend {
			return err
		}
		if !b.Buggy {
			job = job.DeepCopy()
		}
		job.Spec.Suspend = new(t.Spec.Suspend)
		_, err = cs.BatchV1().Jobs(t.Namespace).Update(ctx, job, metav1.UpdateOptions{})
		return err
	}
	toOwner := handler.EnqueueRequestForOwner(b.Scheme(), b.RESTMapper(), &Training{}, handler.OnlyControllerOwner())
	return ctrl.NewControllerManagedBy(mgr).For(&Training{}).
		WatchesRawSource(&source.Informer{Informer: informer, Handler: toOwner}).Complete(serve(b, sync, nil))
}

func newJob(owner client.Object, image string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: beside(owner, short(owner.GetName()))}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	setTemplate(&job.Spec.Template, labelsFor(job.Name, "job"), image)
	return job
}
