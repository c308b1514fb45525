package apiserver

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func (c *call) delete() error {
	options := c.deleteOptions()
	if c.kind.Resource == "jobs.batch" && options.PropagationPolicy == nil && orphanFlag(options) == nil {
		c.warn("child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning")
	}
	if err := c.untilNotRaced(c.admitDelete); err != nil {
		return err
	}
	last, gone, err := c.remove(options)
	if err != nil {
		return err
	}
	if !gone && ptr.Equal(orphanFlag(options), ptr.To(false)) {
		c.out.Code = http.StatusAccepted
	}
	if gone && !c.rules.ReturnsDeleted {
		details := &metav1.StatusDetails{Name: c.key.name, Group: c.kind.GVK.Group, Kind: c.kind.Plural, UID: last.GetUID()}
		c.out.Object = &metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Details: details}
		return nil
	}
	return c.answer(last)
}

// orphanFlag is the forerunner of propagationPolicy.
func orphanFlag(options *metav1.DeleteOptions) *bool {
	return options.OrphanDependents //nolint:staticcheck // Deprecated, but a real server honours it.
}

func (c *call) admitDelete() error {
	e, err := c.find()
	if err != nil {
		return err
	}
	stored := e.obj
	if err := c.checkPreconditions(stored, c.req.Delete.Preconditions); err != nil {
		return err
	}
	if err := c.convertAhead(stored); err != nil {
		return err
	}
	review := &admission{operation: admissionv1.Delete, old: stored}
	if c.converted != nil {
		review.old = c.converted
	}
	if err := c.mutate(review); err != nil {
		return err
	}
	if err := c.approve(review); err != nil {
		return err
	}
	if c.table.object(c.key) != stored {
		return errRaced
	}
	return nil
}

func (c *call) checkPreconditions(obj kinds.Object, want *metav1.Preconditions) error {
	var what, sent, stored, hint string
	switch {
	case want == nil:
		return nil
	case want.UID != nil && *want.UID != obj.GetUID():
		what, sent, stored, hint = "UID", string(*want.UID), string(obj.GetUID()), "deleted and then recreated"
	case want.ResourceVersion != nil && *want.ResourceVersion != obj.GetResourceVersion():
		what, sent, stored, hint = "ResourceVersion", *want.ResourceVersion, obj.GetResourceVersion(), "modified"
	default:
		return nil
	}
	if c.kind.Resource == namespaces || c.kind.Resource == definitions {
		return apierrors.NewConflict(c.resource(), c.key.name, preconditionFailed(what, sent, stored))
	}
	return apierrors.NewConflict(schema.GroupResource{Group: c.kind.GVK.Group, Resource: c.kind.GVK.Kind}, c.key.name,
		fmt.Errorf("the %s in the precondition (%s) does not match the %[1]s in record (%[3]s). The object might have been %s", what, sent, stored, hint))
}

// remove deletes the object in the path, or starts to. It returns the object's last state, and whether it has gone.
func (c *call) remove(options *metav1.DeleteOptions) (last kinds.Object, gone bool, err error) {
	stored := c.table.object(c.key)
	marked := shallowCopy(stored)
	marked.SetFinalizers(c.collectorFinalizers(stored, options))
	starting := stored.GetDeletionTimestamp() == nil

	switch namespace, _ := marked.(*corev1.Namespace); {
	case namespace != nil && starting:
		namespace.DeletionTimestamp, namespace.Status.Phase = ptr.To(c.now()), corev1.NamespaceTerminating
		last, err = c.overwrite(namespace)
		return last, false, err
	case namespace != nil && len(namespace.Spec.Finalizers) > 0:
		return stored, false, nil
	case c.kind.Resource == definitions && starting:
		last, err = c.startDeletingDefinition(stored)
		return last, false, err
	}

	pod, graceful := marked.(*corev1.Pod)
	graceful = graceful && (starting || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) != 0)
	held := len(marked.GetFinalizers()) > 0
	switch {
	case graceful:
		if !c.setGracePeriod(pod, options.GracePeriodSeconds) {
			return stored, false, nil
		}
		held = held || *pod.DeletionGracePeriodSeconds > 0
	case held:
		if now := c.now(); starting || marked.GetDeletionTimestamp().After(now.Time) {
			marked.SetDeletionTimestamp(&now)
		}
		marked.SetDeletionGracePeriodSeconds(ptr.To[int64](0))
	default:
		return c.erase(stored), true, nil
	}
	if starting && stored.GetGeneration() > 0 {
		marked.SetGeneration(stored.GetGeneration() + 1)
	}
	if last, err = c.overwrite(marked); err != nil || held {
		return last, false, err
	}
	return c.erase(last), true, nil
}

// setGracePeriod starts a pod's grace period or shortens it. It returns false if a shorter one is already running.
func (c *call) setGracePeriod(pod *corev1.Pod, asked *int64) bool {
	now := c.now().Time
	grace := ptr.Deref(asked, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))
	if grace < 0 {
		grace = 1
	}
	var deadline time.Time
	if pod.DeletionTimestamp == nil {
		if pod.Spec.NodeName == "" || kinds.PodFinished(pod) {
			grace = 0
		}
		deadline = now.Add(time.Duration(grace) * time.Second)
	} else {
		running := *pod.DeletionGracePeriodSeconds
		if asked == nil || grace >= running {
			return false
		}
		deadline = pod.DeletionTimestamp.Add(time.Duration(grace-running) * time.Second)
		if deadline.Before(now) {
			deadline, grace = now, min(grace, 1)
		}
	}
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: deadline}, &grace
	return true
}

// collectorFinalizers returns the object's finalizers with the one, if any, that tells the garbage collector what to do.
func (c *call) collectorFinalizers(obj kinds.Object, options *metav1.DeleteOptions) []string {
	finalizers := obj.GetFinalizers()
	if c.table.kind.Resource == "events" {
		return finalizers
	}
	isCollectors := func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	}
	var wanted string
	present := slices.IndexFunc(finalizers, isCollectors)
	switch policy, orphan := ptr.Deref(options.PropagationPolicy, ""), orphanFlag(options); {
	case ptr.Deref(orphan, false), policy == metav1.DeletePropagationOrphan:
		wanted = metav1.FinalizerOrphanDependents
	case policy == metav1.DeletePropagationForeground:
		wanted = metav1.FinalizerDeleteDependents
	case orphan != nil, policy != "":
	case present >= 0:
		wanted = finalizers[present]
	case c.rules.OrphansByDefault:
		wanted = metav1.FinalizerOrphanDependents
	}
	if present < 0 && wanted == "" || present >= 0 && finalizers[present] == wanted {
		return finalizers
	}
	finalizers = slices.DeleteFunc(slices.Clone(finalizers), isCollectors)
	if wanted != "" {
		return append(finalizers, wanted)
	}
	if len(finalizers) == 0 {
		return nil
	}
	return finalizers
}

// erase takes the object out of the store, and returns it with the deletion's resourceVersion.
func (c *call) erase(stored kinds.Object) kinds.Object {
	if c.dryRun {
		return stored
	}
	last := shallowCopy(stored)
	c.commit(Change{Old: stored, New: last, Deleted: true}, nil)
	c.followUp(last)
	return last
}

func (c *call) deleteCollection() error {
	if c.rules.NoDeleteCollection || c.kind.Namespaced && c.key.namespace == "" {
		return errMethodNotAllowed
	}
	if err := c.list(); err != nil {
		return err
	}
	// All admission comes first, since other requests may be served during it and must not fall between these changes.
	var admitted []objectKey
	var refusal error
	for _, item := range c.out.Items {
		c.key = keyOf(item)
		if err := c.untilNotRaced(c.admitDelete); err == nil {
			admitted = append(admitted, c.key)
		} else if !apierrors.IsNotFound(err) {
			refusal = err
			break
		}
	}
	for _, c.key = range admitted {
		if c.table.entries[c.key] == nil {
			continue
		}
		if _, _, err := c.remove(c.deleteOptions()); err != nil {
			return err
		}
	}
	return refusal
}
