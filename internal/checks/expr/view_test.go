package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/cel-go/common/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/checks/observers"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// countingNames counts look-ups, and so the calls of list and get.
type countingNames struct {
	Names
	asked int
}

func (n *countingNames) Kind(name string) (*kinds.Kind, error) {
	n.asked++
	return kinds.Builtin().Named(name), nil
}

func store(log *observers.Set, resource, namespace, name string, labels map[string]string, deleted bool) {
	object := replay.NewObject(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}})
	change := replay.Change{Ref: replay.Ref{Resource: resource, Kind: "Pod", Namespace: namespace, Name: name}, Object: object, Deleted: deleted}
	event := &replay.Event{Seq: len(log.Events()) + 1, Changes: []replay.Change{change}}
	log.State().Apply(event)
	log.Observe(event)
}

func evaluator(t testing.TB, text string) (*Evaluator, *countingNames) {
	t.Helper()
	program, err := Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	names := &countingNames{}
	return NewEvaluator(program, names, nil), names
}

func TestViewsAgreeWithEvaluatingAfresh(t *testing.T) {
	for _, text := range []string{
		`list('pods').all(p, p.metadata.labels.on == 'a')`,
		`list('pods', 'x').exists(p, p.metadata.labels.on == 'a')`,
		`list('pods').exists_one(p, p.metadata.labels.on == 'a')`,
		`size(list('pods').filter(p, has(p.metadata.labels)).filter(q, q.metadata.labels.on == 'a')) > 1`,
		`list('pods').filter(p, p.metadata.labels.on == 'a').exists(p, p.metadata.name == 'b')`,
		`list('pods').filter(p, has(p.metadata.labels)).all(p, get('nodes', p.metadata.labels.on) != null)`,
		`list('nodes').exists(n, list('pods').exists(p, p.metadata.labels.on == n.metadata.name))`,
		`list('pods').filter(p, has(p.metadata.labels)).map(p, p.metadata.name) == ['a', 'b']`,
		`size(list('nodes')) == 1 || get('pods', 'x', 'a').metadata.labels.on == 'a'`,
	} {
		e, _ := evaluator(t, text)
		whole, err := plan(e.written, e.written.Expr())
		if err != nil || len(e.views) == 0 {
			t.Fatalf("%s has no view: %v", text, err)
		}
		random, log, outcomes := rand.New(rand.NewPCG(1, 2)), observers.New(time.Time{}, &replay.State{}), map[bool]bool{}
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		for step := range 600 {
			var labels map[string]string
			if on := pick("a", "a", "b", ""); on != "" {
				labels = map[string]string{"on": on}
			}
			if deleted := random.IntN(5) < 2; random.IntN(4) == 0 {
				store(log, "nodes", "", pick("a", "b"), nil, deleted)
			} else {
				store(log, "pods", pick("x", "y"), pick("a", "b"), labels, deleted)
			}
			if random.IntN(3) == 0 {
				continue
			}
			afresh, _ := evaluator(t, text)
			afresh.catchUp(log)
			got, want := e.Evaluate(log, time.Time{}, nil), (&scope{Evaluator: afresh}).evaluate(whole)
			if got.Failed != types.IsError(want) || got.Holds != (want == types.True) {
				t.Fatalf("%s, at step %d: got %+v, want %v", text, step, got, want)
			}
			outcomes[got.Holds] = true
		}
		if len(outcomes) < 2 {
			t.Errorf("%s never changed", text)
		}
	}
}

func TestOnlyWhatChangedIsTestedAgain(t *testing.T) {
	e, names := evaluator(t, `list('pods').all(p, get('nodes', p.metadata.labels.on) == null) && get('cm', 'm') == null`)
	log := observers.New(time.Time{}, &replay.State{})
	for i := range 100 {
		store(log, "pods", "x", fmt.Sprint(i), map[string]string{"on": fmt.Sprint(i % 10)}, false)
	}
	e.Evaluate(log, time.Time{}, nil)
	for _, change := range []struct {
		resource, namespace, name string
		gets                      int
	}{{"secrets", "x", "s", 0}, {"configmaps", "default", "other", 0}, {"pods", "x", "7", 2}, {"nodes", "", "3", 10}} {
		names.asked = 0
		store(log, change.resource, change.namespace, change.name, map[string]string{"on": "7"}, false)
		if e.Evaluate(log, time.Time{}, nil); names.asked != change.gets {
			t.Errorf("a change of %s/%s took %d gets, not %d", change.resource, change.name, names.asked, change.gets)
		}
	}
}

// A loop that is no view runs whole. Its time must grow with its length, not with the square of it.
func BenchmarkWholeLoop(b *testing.B) {
	for _, pods := range []int{1000, 10000} {
		b.Run(fmt.Sprint(pods), func(b *testing.B) {
			log := observers.New(time.Time{}, &replay.State{})
			for i := range pods {
				store(log, "pods", "x", fmt.Sprint(i), nil, false)
			}
			for b.Loop() {
				e, _ := evaluator(b, `list('pods').all(p, p.metadata.name != '' || size(list('nodes')) > 0)`)
				if result := e.Evaluate(log, time.Time{}, nil); !result.Holds {
					b.Fatal(result)
				}
			}
		})
	}
}
