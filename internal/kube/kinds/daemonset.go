package kinds

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var daemonSetRules = rules[appsv1.DaemonSet]{
	defaults: func(d *appsv1.DaemonSet) {
		fillPointer(&d.Spec.RevisionHistoryLimit, 10)
		strategy := &d.Spec.UpdateStrategy
		if fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
			fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		}
		if rolling := strategy.RollingUpdate; rolling != nil {
			fillPointer(&rolling.MaxUnavailable, intstr.FromInt32(0))
			fillPointer(&rolling.MaxSurge, intstr.FromInt32(0))
		}
		defaultTemplate(&d.Spec.Template)
		if !metav1.HasAnnotation(d.ObjectMeta, appsv1.DeprecatedTemplateGeneration) { // So it belongs to the request's field manager.
			setTemplateGeneration(d, 0)
		}
	},
	halves:  split(func(d *appsv1.DaemonSet) (*appsv1.DaemonSetSpec, *appsv1.DaemonSetStatus) { return &d.Spec, &d.Status }),
	changed: func(d, old *appsv1.DaemonSet) bool { return differ(&d.Spec, &old.Spec) },
	create:  func(d *appsv1.DaemonSet) { setTemplateGeneration(d, max(1, templateGeneration(d))) },
	update: func(d, old *appsv1.DaemonSet) {
		setTemplateGeneration(d, templateGeneration(old)+count(differ(&d.Spec.Template, &old.Spec.Template)))
	},
	statusUpdate: func(d, old *appsv1.DaemonSet) { setTemplateGeneration(d, templateGeneration(old)) },
	check:        checkDaemonSet,
	checkStatus: func(root spot, d, old *appsv1.DaemonSet) {
		at, s := root.in("status"), &d.Status
		nonNegative(at.in("currentNumberScheduled"), s.CurrentNumberScheduled)
		nonNegative(at.in("numberMisscheduled"), s.NumberMisscheduled)
		nonNegative(at.in("desiredNumberScheduled"), s.DesiredNumberScheduled)
		nonNegative(at.in("numberReady"), s.NumberReady)
		nonNegative(at.in("observedGeneration"), s.ObservedGeneration)
		nonNegative(at.in("updatedNumberScheduled"), s.UpdatedNumberScheduled)
		nonNegative(at.in("numberAvailable"), s.NumberAvailable)
		nonNegative(at.in("numberUnavailable"), s.NumberUnavailable)
		checkCollisions(at, s.CollisionCount, old.Status.CollisionCount)
	},
}

// templateGeneration counts changes of the template. The server keeps it in an annotation.
func templateGeneration(d *appsv1.DaemonSet) int {
	n, _ := strconv.Atoi(d.Annotations[appsv1.DeprecatedTemplateGeneration])
	return n
}

func setTemplateGeneration(d *appsv1.DaemonSet, n int) {
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(n))
}

func checkDaemonSet(root spot, d, old *appsv1.DaemonSet) {
	at, spec := root.in("spec"), &d.Spec
	if old != nil {
		checkSameSelector(at, spec.Selector, old.Spec.Selector)
	}
	at.in("selector").selector(spec.Selector)
	if matches, err := selects(spec.Selector, spec.Template.Labels); err == nil && !matches {
		reportUnselected(at, &spec.Template)
	}
	if spec.Selector != nil && len(spec.Selector.MatchLabels)+len(spec.Selector.MatchExpressions) == 0 {
		at.in("selector").invalid(spec.Selector, "empty selector is invalid for daemonset")
	}
	checkLastingTemplate(at.in("template"), &spec.Template, "DaemonSet")
	nonNegative(at.in("minReadySeconds"), spec.MinReadySeconds)
	nonNegativeIfSet(at.in("revisionHistoryLimit"), spec.RevisionHistoryLimit)

	strategy, at := spec.UpdateStrategy, at.in("updateStrategy")
	if !oneOf(at, strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType) || strategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return
	}
	at = at.in("rollingUpdate")
	unavailable, surge := at.in("maxUnavailable").share(*strategy.RollingUpdate.MaxUnavailable), at.in("maxSurge").share(*strategy.RollingUpdate.MaxSurge)
	if unavailable != 0 && surge != 0 {
		at.in("maxSurge").invalid(strategy.RollingUpdate.MaxSurge, "may not be set when maxUnavailable is non-zero")
	} else if unavailable == 0 && surge == 0 {
		at.in("maxUnavailable").required("cannot be 0 when maxSurge is 0")
	}
}
