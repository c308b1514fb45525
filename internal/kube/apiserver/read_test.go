package apiserver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func TestListOrderAndSelectors(t *testing.T) {
	c := newCluster(t, pod("name: z, namespace: a, labels: {app: web}", "nodeName: n1", ""), pod("name: w, namespace: a", "", ""), pod("name: x, namespace: a-b", "nodeName: n1", ""))
	c.send(List, ":pods").lists("x w z")
	c.send(List, "a:pods", with("labelSelector: app!=web")).lists("w")
	c.send(List, "a:pods", with("fieldSelector: spec.nodeName=n1")).lists("z")
	c.send(List, ":pods", with("fieldSelector: spec.nodeName=")).lists("w")
	c.send(List, ":pods", with("fieldSelector: metadata.namespace=a-b")).lists("x")
	c.send(List, ":pods", with("fieldSelector: metadata.name=z")).lists("z")
	c.send(List, "pods", with("fieldSelector: spec.colour=red")).refused(400, "field label not supported: spec.colour")
	c.send(List, "pods", with("labelSelector: 'a b'")).refused(400, "")
	c.send(List, "pods", with("resourceVersionMatch: Exact")).refused(422, "ListOptions")
	c.send(List, "pods", with("resourceVersion: '99999'")).refused(504, "Too large resource version")
	c.send(List, ":pods", with("{resourceVersion: '1', resourceVersionMatch: Exact}")).lists("")
	newCluster(t, pod("name: a, resourceVersion: '50'", "", "")).send(List, "pods", with("{resourceVersion: '1', resourceVersionMatch: Exact}")).refused(410, "too old")
	c.send(List, "pods", with("continue: nonsense")).refused(400, "invalid continue token")
}

func TestPagesShowOneMomentWhateverHappensBetween(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newCluster(t, configMap("name: x, namespace: a", ""), configMap("name: x, namespace: a-b", ""))
		churn := func(writes int) {
			for range writes {
				namespace, name := []string{"a", "a-b"}[random.IntN(2)], fmt.Sprint("c", random.IntN(12))
				labels := fmt.Sprintf("labels: {size: s%d}", random.IntN(2))
				switch random.IntN(4) {
				case 0:
					c.send(Delete, namespace+":cm/"+name)
				case 1:
					c.merge(namespace+":cm/"+name, "{metadata: {"+labels+"}}")
				default:
					c.create(namespace+":cm", configMap("name: "+name+", "+labels, ""))
				}
			}
		}
		churn(40)
		target, selector := []string{":cm", "a:cm"}[seed%2], []string{"", "size=s1", ""}[seed%3]
		want := c.send(List, target, func(req *Request) { req.List.LabelSelector = selector }).ok().Items
		var got []kinds.Object
		for token := ""; ; churn(5) {
			page := c.send(List, target, func(req *Request) { req.List.LabelSelector, req.List.Limit, req.List.Continue = selector, 3, token }).ok()
			got = append(got, page.Items...)
			if left := page.ListMeta.RemainingItemCount; left != nil && int(*left) != len(want)-len(got) {
				t.Errorf("seed %d: %d are said to remain after %d of %d", seed, *left, len(got), len(want))
			}
			if token = page.ListMeta.Continue; token == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: the pages have %s, want %s", seed, namesOf(got), namesOf(want))
		}
	}
}

func TestWatchStarts(t *testing.T) {
	c := newCluster(t, configMap("name: a", ""))
	before := c.send(List, "cm").ListMeta.ResourceVersion
	c.create("cm", configMap("name: b", "")).ok()
	c.send(Delete, "cm/a").ok()
	c.watch("cm").saw(t, "ADDED b")
	c.watch("cm", with("resourceVersion: '"+before+"'")).saw(t, "ADDED b, DELETED a")
	c.watch("cm", with("{sendInitialEvents: false, resourceVersionMatch: NotOlderThan}")).saw(t, "")
	streaming := c.watch("cm", with("{sendInitialEvents: true, resourceVersionMatch: NotOlderThan, allowWatchBookmarks: true}"))
	if end := streaming.events[1].Object; fieldOf(t, end, `.metadata.annotations.k8s\.io/initial-events-end`) != "true" || fieldOf(t, end, ".metadata.resourceVersion") != formatVersion(c.version) {
		t.Errorf("the list ends with %s", encode(end))
	}
	streaming.saw(t, "ADDED b, BOOKMARK")
}

func TestObjectsEnterAndLeaveASelection(t *testing.T) {
	c := newCluster(t, configMap("name: a", ""))
	w := c.watch("cm", with("labelSelector: in"))
	c.merge("cm/a", "{metadata: {labels: {in: x}}}").ok()
	c.merge("cm/a", "{data: {k: v}}").ok()
	left := c.merge("cm/a", "{metadata: {labels: null}}").field(".metadata.resourceVersion")
	c.send(Delete, "cm/a").ok()
	c.create("kube-system:cm", configMap("name: b, labels: {in: x}", "")).ok()
	if last := w.events[2].Object; fieldOf(t, last, ".metadata.labels.in") != "x" || fieldOf(t, last, ".metadata.resourceVersion") != left {
		t.Errorf("it left as %s", encode(last))
	}
	w.saw(t, "ADDED a, MODIFIED a, DELETED a")
}

func TestHistoryExpires(t *testing.T) {
	c := newCluster(t, configMap("name: a", ""), configMap("name: b", ""))
	first := c.send(List, "cm", with("limit: 1")).ListMeta
	for i := range 2 * historyLength {
		c.Do(c.request(Patch, "cm/a", func(req *Request) {
			req.PatchType, req.Patch = "application/merge-patch+json", fmt.Appendf(nil, `{"data":{"n":"%d"}}`, i)
		}))
	}
	w := c.watch("cm", with("resourceVersion: '"+first.ResourceVersion+"'"))
	if len(w.events) != 1 || fieldOf(t, w.events[0].Object, ".code") != "410" || !w.Ended() {
		t.Errorf("an expired watch got %s", encode(w.events))
	}
	if recent := c.watch("cm", with(fmt.Sprintf("resourceVersion: '%d'", c.version-historyLength))); len(recent.events) != historyLength {
		t.Errorf("a recent watch got %d events", len(recent.events))
	}
	expired := c.send(List, "cm", with("continue: "+first.Continue)).refused(410, "too old")
	c.send(List, "cm", with("continue: "+expired.Err.ErrStatus.Continue)).lists("b")
}

func TestDirectDeliversEventsBookmarksAndTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, configMap("name: a", ""))
		direct, ctx, start := NewDirect(c.Server), context.Background(), time.Now()
		opened, err := direct.Call(ctx, c.request(Watch, "cm", with("{resourceVersion: '"+formatVersion(c.version)+"', allowWatchBookmarks: true, timeoutSeconds: 90}")))
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Second, func() { _, _ = direct.Call(ctx, c.request(Delete, "cm/a")) })
		var got []string
		for event, ok := opened.Stream.Next(ctx); ok; event, ok = opened.Stream.Next(ctx) {
			got = append(got, fmt.Sprint(event.Type, " ", time.Since(start)))
		}
		if want := []string{"DELETED 1s", string(watch.Bookmark) + " 1m0s", "BOOKMARK 1m30s"}; !slices.Equal(got, want) || len(direct.streams) > 0 {
			t.Errorf("got %q with %d streams left, want %q", got, len(direct.streams), want)
		}
	})
}
