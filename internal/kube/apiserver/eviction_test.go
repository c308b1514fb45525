package apiserver

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func budget(name, spec, status string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: 1, %s}, status: {%s}}", name, spec, status)
}

func eviction(options string) string {
	return "{apiVersion: policy/v1, kind: Eviction, metadata: {name: a, uid: ignored}, deleteOptions: {" + options + "}}"
}

func TestEviction(t *testing.T) {
	const (
		all       = "selector: {}"
		exhausted = "observedGeneration: 1, desiredHealthy: 1"
		available = "observedGeneration: 1, disruptionsAllowed: 1"
		healthy   = "currentHealthy: 1, desiredHealthy: 1"
		unready   = "phase: Running"
		wrongUID  = "preconditions: {uid: other}"
		stale     = "preconditions: {resourceVersion: '1'}"
	)
	var crowd []string
	for i := range maxDisruptedPods + 1 {
		crowd = append(crowd, fmt.Sprintf("p%d: '2030-01-01T00:00:00Z'", i))
	}
	one := func(spec, status string) []string { return []string{budget("b", spec, status)} }
	for name, test := range map[string]struct {
		status, options           string
		budgets                   []string
		code, retryAfter, changes int
		takes                     time.Duration
	}{
		"no budget":                {status: running, code: 201, changes: 2},
		"no grace":                 {status: running, options: "gracePeriodSeconds: 0", code: 201, changes: 3},
		"unsafe":                   {status: running, options: "ignoreStoreReadErrorWithClusterBreakingPotential: true", code: 422},
		"pending":                  {status: "phase: Pending", budgets: one(all, exhausted), code: 201, changes: 2},
		"finished":                 {status: "phase: Failed", budgets: one(all, exhausted), code: 201, changes: 3},
		"unknown phase":            {status: "phase: Unknown", budgets: one(all, exhausted), code: 429},
		"no selector":              {status: running, budgets: one("", exhausted), code: 201, changes: 2},
		"other selector":           {status: running, budgets: one("selector: {matchExpressions: [{key: app, operator: Exists}]}", exhausted), code: 201, changes: 2},
		"two budgets":              {status: running, budgets: append(one(all, available), budget("c", all, available)), code: 500},
		"unready, always allowed":  {status: unready, budgets: one(all+", unhealthyPodEvictionPolicy: AlwaysAllow", ""), code: 201, changes: 2},
		"unready, healthy budget":  {status: unready, budgets: one(all, healthy), code: 201, changes: 2},
		"unready, sick budget":     {status: unready, budgets: one(all, exhausted), code: 429},
		"stale budget":             {status: running, budgets: one(all, "disruptionsAllowed: 1"), code: 429, retryAfter: 10},
		"too many disrupted":       {status: running, budgets: one(all, available+", disruptedPods: {"+strings.Join(crowd, ", ")+"}"), code: 403},
		"exhausted":                {status: running, budgets: one(all, exhausted), code: 429},
		"available":                {status: running, budgets: one(all, available), code: 201, changes: 3},
		"dry run":                  {status: running, options: "dryRun: [All]", budgets: one(all, available), code: 201},
		"available, wrong UID":     {status: running, options: wrongUID, budgets: one(all, available), code: 409, changes: 1},
		"available, stale version": {status: running, options: stale, budgets: one(all, available), code: 409, changes: 1},
		"exhausted, wrong UID":     {status: running, options: wrongUID, budgets: one(all, exhausted), code: 429},
		"pending, wrong UID":       {status: "phase: Pending", options: wrongUID, code: 409, takes: 10 * time.Second},
		"free, wrong UID":          {status: unready, options: wrongUID, budgets: one(all, healthy), code: 429, retryAfter: 10},
		"free, both wrong":         {status: unready, options: "preconditions: {uid: other, resourceVersion: '1'}", budgets: one(all, healthy), code: 409},
		"free, stale version":      {status: unready, options: stale, budgets: one(all, healthy), code: 201, changes: 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, append(test.budgets, pod("name: a", "nodeName: n1", test.status))...)
			got := c.create("pods/a/eviction", eviction(test.options)).changes(test.changes)
			retryAfter := 0
			if got.Err != nil && got.Err.ErrStatus.Details != nil {
				retryAfter = int(got.Err.ErrStatus.Details.RetryAfterSeconds)
			}
			if got.Code != test.code || retryAfter != test.retryAfter || got.Takes != test.takes {
				t.Errorf("got %d after %v, retry after %d (%v); want %d after %v, retry after %d", got.Code, got.Takes, retryAfter, got.Err, test.code, test.takes, test.retryAfter)
			}
		})
	}
}

func TestEvictionSpendsTheBudgetAndMarksThePod(t *testing.T) {
	c := newCluster(t, pod("name: a", "nodeName: n1", running), budget("b", "selector: {}", "observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2"))
	c.create("pods/a/eviction", eviction("dryRun: [Other]"), dryRun).refused(500, "Non-matching dry-run options")
	c.create("pods/b/eviction", eviction("")).refused(400, "name in URL does not match")
	c.create("pods/a/eviction", eviction("gracePeriodSeconds: -5")).ok()
	c.send(Get, "pdb/b").has(".status.disruptionsAllowed", "0", ".status.currentHealthy", "2",
		".status.disruptedPods.a", "2030-01-01T00:00:00Z", ".status.conditions[0].reason", "InsufficientPods")
	c.send(Get, "pods/a").has(".metadata.deletionGracePeriodSeconds", "1", ".status.conditions[1].reason", "EvictionByEvictionAPI")
}

func TestABudgetCoversWhatItSelectsNow(t *testing.T) {
	c := newCluster(t, pod("name: a, labels: {app: web, tier: front}", "nodeName: n1", running), budget("b", "selector: {matchLabels: {app: web, tier: back}}", ""))
	c.create("pods/a/eviction", eviction(""), dryRun).ok()
	c.merge("pdb/b", "{spec: {selector: {matchLabels: {app: null, tier: front}}}}").ok()
	c.create("pods/a/eviction", eviction(""), dryRun).refused(429, "disruption budget")
	c.merge("pdb/b", "{spec: {selector: {matchLabels: {app: web}}}}").ok()
	c.create("pods/a/eviction", eviction(""), dryRun).refused(429, "disruption budget")
	c.send(Delete, "pdb/b").ok()
	c.create("pods/a/eviction", eviction("")).ok()
}
