package apiserver

import (
	"fmt"
	"strings"
	"testing"
)

// wantNoTrace plays a history under two managers' names, one of which an earlier history has used.
func wantNoTrace(t *testing.T, earlier, history func(manager string) string) {
	t.Helper()
	earlier("seen")
	if got, want := history("seen"), strings.ReplaceAll(history("unseen"), "unseen", "seen"); got != want {
		t.Errorf("after another run %s\nalone             %s", got, want)
	}
}

func TestRememberedOwnersFollowAChangedSchema(t *testing.T) {
	atomic := strings.ReplaceAll(widgets, "status: {type: object,", "status: {type: object, x-kubernetes-map-type: atomic,")
	history := func(later string) func(string) string {
		return func(manager string) string {
			c := newCluster(t, widgets)
			c.create("widgets", widget("name: w", "size: 1"), as("maker")).ok()
			c.merge("widgets/w/status", "{status: {size: 1}}", as(manager)).ok()
			c.merge("crd/widgets.example.com", encode(parse(t, later))).ok()
			return c.applyAs("ops", "widgets/w", widget("name: w", "size: 1")).field(".metadata.managedFields")
		}
	}
	wantNoTrace(t, history(atomic), history(widgets))
}

func TestRememberedOwnersTellAnEmptyListFromNone(t *testing.T) {
	const scaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h},
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}%s}`
	history := func(metrics string) func(string) string {
		return func(manager string) string {
			c := newClusterWith(t, Options{ManagedFields: true})
			c.create("hpa", fmt.Sprintf(scaler, ""), as("maker")).ok()
			return c.merge("hpa/h/status", "{status: {desiredReplicas: 1"+metrics+"}}", as(manager)).field(".metadata.managedFields")
		}
	}
	wantNoTrace(t, history(", currentMetrics: []"), history(""))
}
