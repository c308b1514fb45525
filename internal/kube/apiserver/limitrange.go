package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

// limitRanges returns those that a write must keep to. Loaded objects are older than any.
func (c *call) limitRanges(a *admission) []*entry {
	sized := c.kind.Resource == claims && c.req.Subresource == "" ||
		c.kind.Resource == pods && (c.req.Subresource == "resize" ||
			c.req.Subresource == "" && a.operation == admissionv1.Create)
	if !sized || c.loading() || a.obj == nil || a.old != nil && a.old.GetDeletionTimestamp() != nil {
		return nil
	}
	return c.tables["limitranges"].in(c.key.namespace)
}

// fillLimits gives a pod's containers the requests and limits that they lack, and says so in an annotation.
func (c *call) fillLimits(a *admission) {
	pod, isPod := a.obj.(*corev1.Pod)
	if !isPod {
		return
	}
	for _, e := range c.limitRanges(a) {
		limits := e.obj.(*corev1.LimitRange).Spec.Limits
		at := slices.IndexFunc(limits, func(l corev1.LimitRangeItem) bool { return l.Type == corev1.LimitTypeContainer })
		if at < 0 {
			continue
		}
		var notes []string
		fill := func(list *corev1.ResourceList, defaults corev1.ResourceList, what string) {
			var names []string
			for _, name := range slices.Sorted(maps.Keys(defaults)) {
				if _, set := (*list)[name]; !set {
					if *list == nil {
						*list = corev1.ResourceList{}
					}
					(*list)[name], names = defaults[name].DeepCopy(), append(names, string(name))
				}
			}
			if len(names) > 0 {
				notes = append(notes, strings.Join(names, ", ")+what)
			}
		}
		fillAll := func(containers []corev1.Container, kind string) {
			for i := range containers {
				own := &containers[i]
				fill(&own.Resources.Requests, limits[at].DefaultRequest, " request for "+kind+" "+own.Name)
				fill(&own.Resources.Limits, limits[at].Default, " limit for "+kind+" "+own.Name)
			}
		}
		fillAll(pod.Spec.Containers, "container")
		fillAll(pod.Spec.InitContainers, "init container")
		if len(notes) > 0 {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "kubernetes.io/limit-ranger",
				"LimitRanger plugin set: "+strings.Join(notes, "; "))
		}
	}
}

func (c *call) checkLimits(a *admission) error {
	for _, e := range c.limitRanges(a) {
		var errs []error
		for _, limit := range e.obj.(*corev1.LimitRange).Spec.Limits {
			pod, isPod := a.obj.(*corev1.Pod)
			switch {
			case !isPod && limit.Type == corev1.LimitTypePersistentVolumeClaim:
				errs = append(errs, outside(limit, a.obj.(*corev1.PersistentVolumeClaim).Spec.Resources.Requests, nil)...)
			case isPod && limit.Type == corev1.LimitTypeContainer:
				for _, own := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
					errs = append(errs, outside(limit, own.Resources.Requests, own.Resources.Limits)...)
				}
			case isPod && limit.Type == corev1.LimitTypePod:
				errs = append(errs, outside(limit, podresources.Requests(&pod.Spec), podresources.Limits(&pod.Spec))...)
			}
		}
		if len(errs) > 0 {
			return c.forbidden(a, "%v", utilerrors.NewAggregate(errs))
		}
	}
	return nil
}

// outside lists the ways in which requests and limits break one item of a LimitRange.
func outside(item corev1.LimitRangeItem, requests, limits corev1.ResourceList) (errs []error) {
	isClaim := item.Type == corev1.LimitTypePersistentVolumeClaim
	// A bound needs one of the two amounts to be given, and holds for both.
	bound := func(bounds corev1.ResourceList, extreme string, beyond int, needed, other string) {
		amounts := map[string]corev1.ResourceList{"request": requests, "limit": limits}
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			bound := bounds[name]
			rule := fmt.Sprintf("%s %s usage per %s is %s", extreme, name, item.Type, &bound)
			first, given := amounts[needed][name]
			switch second, alsoGiven := amounts[other][name]; {
			case !given:
				errs = append(errs, fmt.Errorf("%s.  No %s is specified", rule, needed))
			case first.Cmp(bound) == beyond:
				errs = append(errs, fmt.Errorf("%s, but %s is %s", rule, needed, &first))
			case alsoGiven && second.Cmp(bound) == beyond:
				errs = append(errs, fmt.Errorf("%s, but %s is %s", rule, other, &second))
			}
		}
	}
	bound(item.Min, "minimum", -1, "request", "limit")
	if isClaim {
		bound(item.Max, "maximum", 1, "request", "limit")
		return errs
	}
	bound(item.Max, "maximum", 1, "limit", "request")
	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		most, request, limit := item.MaxLimitRequestRatio[name], requests[name], limits[name]
		rule := fmt.Sprintf("%s max limit to request ratio per %s is %s", name, item.Type, &most)
		switch ratio := float64(limit.MilliValue()) / float64(request.MilliValue()); {
		case request.IsZero():
			errs = append(errs, fmt.Errorf("%s, but no request is specified or request is 0", rule))
		case limit.IsZero():
			errs = append(errs, fmt.Errorf("%s, but no limit is specified or limit is 0", rule))
		case ratio*1000 > float64(most.MilliValue()):
			errs = append(errs, fmt.Errorf("%s, but provided ratio is %f", rule, ratio))
		}
	}
	return errs
}
