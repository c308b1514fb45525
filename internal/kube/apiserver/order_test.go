package apiserver

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestRefusalsDoNotDependOnMapOrder(t *testing.T) {
	const badLabels = "labels: {a!: b, c!: d, e!: f}"
	const embedded = "{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}"
	widgetsWith := func(properties string) string {
		return strings.ReplaceAll(widgets, "ratio: {type: number},", properties+",")
	}
	holders := widgetsWith("p: " + embedded + ", q: " + embedded)
	for _, test := range []struct {
		name    string
		request func(*cluster) answer
		code    int
		message string
	}{
		{"labels", func(c *cluster) answer { return c.create("cm", configMap("name: a, "+badLabels, "")) }, 422, `[metadata.labels: Invalid value: "a!"`},
		{"a Scale's labels", func(c *cluster) answer { return c.merge("deploy/web/scale", "{metadata: {"+badLabels+"}}") }, 422, `[metadata.labels: Invalid value: "a!"`},
		{"conflicts", func(c *cluster) answer {
			c.applyAs("one", "cm/a", configMap("name: a", "p: a")).ok()
			c.applyAs("two", "cm/a", configMap("name: a", "q: a")).ok()
			return c.applyAs("three", "cm/a", configMap("name: a", "p: b, q: b"))
		}, 409, "2 conflicts"},
		{"undeclared fields in an apply", func(c *cluster) answer {
			return c.applyAs("one", "widgets/a", widget("name: a", "ports: [{name: a, p: 1, q: 1, r: 1}]"))
		}, 500, `.spec.ports[name="a"].p: field not declared in schema`},
		{"wrong types in an apply", func(c *cluster) answer {
			return c.applyAs("one", "cm/a", configMap("name: a", "p: 1, q: {a: b}, r: true"))
		}, 500, "{Value:1}\n  .data.q: expected string, got &value.valueUnstructured{Value:map"},
		{"quantities in an apply", func(c *cluster) answer {
			return c.applyAs("one", "pods/a", pod("name: a", "overhead: {cpu: much, memory: 1mi}", ""))
		}, 500, "quantities must match"},
		{"quantities in a strategic patch", func(c *cluster) answer {
			return c.patch("deploy/web", types.StrategicMergePatchType, "{spec: {template: {spec: {overhead: {cpu: much, memory: 1mi}}}}}")
		}, 422, "quantities must match"},
		{"lists without keys in a strategic patch", func(c *cluster) answer {
			return c.patch("deploy/web", types.StrategicMergePatchType,
				"{metadata: {$patch: odd}, spec: {template: {spec: {containers: [{image: a}]}}}}")
		}, 500, "unknown patch type: odd"},
		{"a definition's properties", func(c *cluster) answer {
			return c.update("crd/widgets.example.com", strings.Replace(widgetsWith("p: {type: odd}, q: {type: odd}, r: {type: odd}"),
				"metadata: {", "metadata: {resourceVersion: '"+c.Get(definitions, "", "widgets.example.com").GetResourceVersion()+"', ", 1))
		}, 422, "properties[p].type"},
		{"an embedded object's labels", func(c *cluster) answer {
			return c.create("widgets", widget("name: a", "p: {apiVersion: v1, kind: Pod, metadata: {"+badLabels+"}}"))
		}, 422, `[spec.p.metadata.labels: Invalid value: "a!"`},
		{"malformed embedded objects", func(c *cluster) answer {
			return c.create("widgets", widget("name: a", "p: {apiVersion: 1, kind: 2}, q: {metadata: {name: 3}}"))
		}, 400, "spec.p.apiVersion: Invalid value: 1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			seen := map[string]bool{}
			for range 30 {
				c := newCluster(t, holders, deployment("name: web", ""))
				seen[encode(test.request(c).refused(test.code, test.message).Err)] = true
				if t.Failed() {
					return
				}
			}
			if len(seen) != 1 {
				t.Errorf("the same request was refused in %d ways", len(seen))
			}
		})
	}
}
