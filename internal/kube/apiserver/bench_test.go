package apiserver

import (
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// BenchmarkRequest measures the server's part of a call. Each write includes one copy of the object, as a client makes.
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
				"status": func(i int) {
					obj := deepCopy(c.Get(template.Kind.Resource, "default", "a"))
					switch obj := obj.(type) {
					case *corev1.Pod:
						obj.Status.Message = strconv.Itoa(i)
					case *unstructured.Unstructured:
						obj.Object["status"] = map[string]any{"size": int64(i % 10)}
					}
					do(Request{Verb: Update, Name: "a", Subresource: "status", Body: obj})
				},
				"merge-patch": func(i int) {
					do(Request{Verb: Patch, Name: "a", PatchType: types.MergePatchType, Patch: fmt.Appendf(nil, `{"metadata":{"annotations":{"n":"%d"}}}`, i)})
				},
			}
		}
		for _, name := range []string{"get", "create+delete", "update", "status", "merge-patch"} {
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

// BenchmarkEviction evicts a pod that a list of its node's pods found. The time must not grow with the cluster.
func BenchmarkEviction(b *testing.B) {
	const perNode = 30
	for _, size := range []int{1500, 15000} {
		b.Run(fmt.Sprint(size, "-pods"), func(b *testing.B) {
			c := newCluster(b)
			create := c.request(Create, "pods", c.body(pod("generateName: p-", "terminationGracePeriodSeconds: 0", "")))
			start := func(node int) {
				req := *create
				req.Body = deepCopy(create.Body)
				req.Body.(*corev1.Pod).Spec.NodeName = fmt.Sprint("n", node)
				c.Do(&req)
			}
			for i := range size {
				start(i / perNode)
			}
			for i := 0; b.Loop(); i++ {
				node := i % (size / perNode)
				name := c.Do(&Request{Verb: List, Kind: create.Kind, List: metav1.ListOptions{FieldSelector: fmt.Sprint("spec.nodeName=n", node)}}).Items[0].GetName()
				body := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}}
				if resp := c.Do(&Request{Verb: Create, Kind: create.Kind, Subresource: "eviction", Namespace: "default", Name: name, Body: body}); resp.Err != nil {
					b.Fatal(resp.Err)
				}
				start(node)
			}
		})
	}
}
