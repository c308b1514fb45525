package apiserver

import (
	"fmt"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// BenchmarkRequest measures the server's part of a call. Each write includes one copy of the object, as a door makes.
func BenchmarkRequest(b *testing.B) {
	for resource, manifest := range map[string]string{
		"pods":    pod("name: a, labels: {app: web, tier: front}", "", ""),
		"widgets": widget("name: a, labels: {app: web, tier: front}", "colour: red, ports: [{name: http}]"),
	} {
		requests := func(c *cluster) map[string]func(i int) {
			template := c.request(Create, resource, c.body(manifest))
			do := func(req Request) {
				req.Kind, req.Namespace = template.Kind, template.Namespace
				if resp := c.Do(&req); resp.Err != nil {
					b.Fatal(resp.Err)
				}
			}
			return map[string]func(int){
				"get": func(int) { do(Request{Verb: Get, Name: "a"}) },
				"create+delete": func(int) {
					obj := deepCopy(template.Body)
					obj.SetName("b")
					do(Request{Verb: Create, Body: obj})
					do(Request{Verb: Delete, Name: "b"})
				},
				"update": func(i int) {
					obj := deepCopy(c.Get(template.Kind.Resource, "default", "a"))
					obj.SetAnnotations(map[string]string{"n": strconv.Itoa(i)})
					do(Request{Verb: Update, Name: "a", Body: obj})
				},
				"merge-patch": func(i int) {
					do(Request{Verb: Patch, Name: "a", PatchType: types.MergePatchType, Patch: fmt.Appendf(nil, `{"metadata":{"annotations":{"n":"%d"}}}`, i)})
				},
			}
		}
		for _, name := range []string{"get", "create+delete", "update", "merge-patch"} {
			b.Run(resource+"/"+name, func(b *testing.B) {
				send := requests(newCluster(b, widgets, manifest))[name]
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					send(i)
				}
			})
		}
	}
}

// BenchmarkLoad measures the start of each run after the first.
func BenchmarkLoad(b *testing.B) {
	for name, manifests := range map[string][]map[string]any{
		"nothing":    nil,
		"definition": parseAll(b, widgets),
		"pod":        parseAll(b, pod("name: a, labels: {app: web}", "nodeName: n1", running)),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := New(Options{}).Load(manifests); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
