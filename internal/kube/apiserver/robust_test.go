package apiserver

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// pointersIn lists a JSON pointer to every value inside one.
func pointersIn(value any, at string) (pointers []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			pointers = append(pointers, pointersIn(value[name], at+"/"+name)...)
		}
	case []any:
		for i, item := range value {
			pointers = append(pointers, pointersIn(item, fmt.Sprint(at, "/", i))...)
		}
	}
	return append(pointers, at)
}

func TestNonsenseIsAnsweredAndARefusalStoresNothing(t *testing.T) {
	values := []string{"null", "{}", "[]", "[null]", "[{}]", "''", "text", "-1", "0", "1.5", "true", "{a: {}}"}
	targets := []string{"pods/a", "pods/a/status", "deploy/web", "deploy/web/scale", "svc/kubernetes", "ns/default", "widgets/a", "widgets/a/status", "widgets/a/scale", "crd/widgets.example.com", "crd/widgets.example.com/status"}
	for seed, target := range targets {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		c := newCluster(t, widgets, widget("name: a", "ports: [{name: p}]"), pod("name: a", "", running), deployment("name: web", ""))
		for range 100 {
			current := c.send(Get, target)
			if current.Err != nil {
				break
			}
			pointers := pointersIn(parse(t, encode(current.Object)), "")
			patch := fmt.Sprintf("[{op: replace, path: '%s', value: %s}]", pointers[random.IntN(len(pointers))], values[random.IntN(len(values))])
			if got := c.patch(target, types.JSONPatchType, patch); got.Err != nil && len(got.Changes) > 0 || got.Err == nil && got.Object == nil {
				t.Errorf("%s %s: answered %d with %d changes", target, patch, got.Code, len(got.Changes))
			}
			c.merge("widgets/a", "{metadata: {labels: {still: served}}}")
		}
	}
}
