package report

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/replay"
)

func TestAListIsOutOfDateOnlyForWhatItAskedFor(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "a", Labels: map[string]string{"role": "head"}}}
	create := &replay.Event{Seq: 1, Type: replay.Called, Changes: []replay.Change{
		{Ref: replay.Ref{Resource: "pods", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, Object: replay.NewObject(pod)},
	}}
	for _, asked := range []struct {
		namespace, labels string
		stale             bool
	}{{"", "", true}, {"shop", "role=head", true}, {"shop", "role=worker", false}, {"other", "", false}} {
		list := &replay.Event{Seq: 2, Type: replay.Read, Call: &replay.Call{
			Verb: "list", Ref: replay.Ref{Resource: "pods", Namespace: asked.namespace}, Labels: asked.labels,
		}}
		h := &history{log: &replay.Log{Events: []*replay.Event{create, list}}}
		if said := h.unlisted(list, h.log.Events); (said != "") != asked.stale {
			t.Errorf("%+v: the report says %q", asked, said)
		}
	}
}
