package steps

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (p *Player) delete(from replay.Step, step scenarios.Step) error {
	remove := step.Delete
	req, err := p.requestFor(apiserver.Delete, remove.Object+remove.Objects, remove.Namespace)
	if err != nil {
		return err
	}
	if remove.GracePeriod != nil {
		req.Delete.GracePeriodSeconds = new(int64(time.Duration(*remove.GracePeriod) / time.Second))
	}
	req.Delete.PropagationPolicy = new(cmp.Or(metav1.DeletionPropagation(remove.Propagation), metav1.DeletePropagationBackground))
	if remove.Objects == "" {
		err := p.write(from, req)
		if remove.Wait && err == nil {
			p.cluster.SettleUnless(func() bool { return p.cluster.Get(req.Kind.Resource, req.Namespace, req.Name) == nil })
		}
		return err
	}

	selector, err := labels.Parse(remove.Selector)
	if err != nil {
		return err
	}
	var matches []kinds.Object
	enough := func() bool {
		matches = slices.DeleteFunc(slices.Clone(p.cluster.List(req.Kind.Resource, req.Namespace)), func(obj kinds.Object) bool {
			return obj.GetDeletionTimestamp() != nil || !selector.Matches(labels.Set(obj.GetLabels()))
		})
		return len(matches) >= max(remove.Count, 1)
	}
	if !enough() && p.perturbed() {
		p.cluster.SettleUnless(enough)
	}
	if !enough() {
		return p.refused(from, fmt.Errorf("only %d match%s", len(matches), missingHint))
	}
	for _, obj := range matches[:cmp.Or(remove.Count, len(matches))] {
		one := *req
		one.Name, from.Text = obj.GetName(), "delete "+match.RefOf(req.Kind, obj).String()
		if err := p.write(from, &one); err != nil || p.cluster.Stopped() {
			return err
		}
	}
	return nil
}

func (p *Player) checkDelete(step scenarios.Step) error {
	_, err := p.requestFor(apiserver.Delete, step.Delete.Object+step.Delete.Objects, "")
	return err
}
