package access

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/rbac"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// Aggregation fills in the rules of each ClusterRole that has an aggregationRule.
type Aggregation struct {
	actor.Client
	// needed is set once there has been such a role.
	needed bool
}

// NewAggregation returns the stand-in.
func NewAggregation(c actor.Client) *Aggregation { return &Aggregation{Client: c} }

// Observe implements [actor.Actor].
func (a *Aggregation) Observe(change apiserver.Change) {
	if role, ok := change.New.(*rbacv1.ClusterRole); ok {
		if a.needed = a.needed || role.AggregationRule != nil; a.needed {
			a.Wake("")
		}
	}
}

// Turn implements [actor.Actor].
func (a *Aggregation) Turn(string) error {
	policy := rbac.Policy{Store: a.Store, Implied: true}
	for _, obj := range a.Store.List(rbac.ClusterRoles, "") {
		role := obj.(*rbacv1.ClusterRole)
		if role.AggregationRule == nil {
			continue
		}
		if rules := policy.Aggregate(role); !equality.Semantic.DeepEqual(rules, role.Rules) {
			filled := *role
			filled.Rules = rules
			if err := a.Update(rbac.ClusterRoles, filled.DeepCopy()); err != nil {
				return err
			}
		}
	}
	return nil
}
