//go:build unix

package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/replay"
)

// writeLog writes a run in which each event changes one of a hundred objects.
func writeLog(b *testing.B, events int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "run.jsonl"))
	must(b, err)
	writer := replay.NewWriter(file, replay.Header{Name: "long", Scenario: []byte(`{"version":1}`)})
	for seq := 1; seq <= events; seq++ {
		ref := replay.Ref{Resource: "configmaps", Kind: "ConfigMap", Namespace: "default", Name: fmt.Sprint("m", seq%100)}
		must(b, writer.Write(&replay.Event{
			Seq: seq, At: time.Duration(seq) * time.Millisecond, Type: replay.Called, Actor: "c", Call: &replay.Call{Verb: "update", Ref: ref, Code: 200},
			Changes: []replay.Change{{Ref: ref, Object: replay.NewObject(&corev1.ConfigMap{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: ref.Kind},
				ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, ResourceVersion: fmt.Sprint(seq)},
				Data:       map[string]string{"count": fmt.Sprint(seq)},
			})}},
		}))
	}
	must(b, errors.Join(writer.Flush(), file.Close()))
	return file.Name()
}

func BenchmarkShow(b *testing.B) {
	simrun := filepath.Join(b.TempDir(), "simrun")
	measure(b, exec.Command("go", "build", "-o", simrun, "../../../cmd/simrun"))
	at := func(events int) usage {
		return measure(b, exec.Command(simrun, "show", writeLog(b, events), "--at", fmt.Sprint(events)))
	}
	short, long := at(100_000), at(1_000_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(long.time.Seconds(), "s")
	b.ReportMetric(float64(long.time)/float64(short.time), "times-the-time")
}
