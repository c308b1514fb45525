package replay_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/replay"
)

// format1 is a real failed run. Every later release must open it, whole, so it is never rewritten.
const format1 = "testdata/format-1.jsonl"

func fixture(t testing.TB) ([]byte, *replay.Log) {
	data, err := os.ReadFile(format1)
	if err != nil {
		t.Fatal(err)
	}
	log, err := replay.ReadLog(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return data, log
}

func written(t testing.TB, log *replay.Log) []byte {
	var out bytes.Buffer
	if n, err := log.WriteTo(&out); err != nil || n != int64(out.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", n, out.Len(), err)
	}
	return out.Bytes()
}

func TestFormat1OpensWhole(t *testing.T) {
	data, log := fixture(t)
	if diff := cmp.Diff(strings.Split(string(data), "\n"), strings.Split(string(written(t, log)), "\n")); diff != "" {
		t.Errorf("reading and writing it changed it:\n%s", diff)
	}
	if verdict := log.Verdict(); log.Truncated || verdict.Outcome != replay.Violated || verdict.Findings[0].Name != "cordon-always-patched" {
		t.Errorf("got the verdict %+v", verdict)
	}
	windows, err := replay.ReadLog(bytes.NewReader(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))))
	if err != nil || replay.FirstDifference(log, windows) != 0 || windows.Truncated {
		t.Errorf("with CRLF: %v", err)
	}
}

func TestPatchesRestoreEachVersion(t *testing.T) {
	type fields = map[string]any
	ref := replay.Ref{Resource: "widgets.example.com", Kind: "Widget", Name: "w"}
	specs := []any{
		fields{"a": int64(1), "b": fields{"c": "x"}}, fields{"b": fields{}}, fields{"b": nil}, fields{"b": fields{"c": nil}},
		fields{"b": []any{nil, 1.5}}, "text", fields{"big": int64(1 << 60)}, fields{"big": int64(1 << 60)},
	}
	log := &replay.Log{Header: replay.Header{Scenario: []byte("{}")}}
	for i, spec := range specs {
		object := replay.NewObject(&unstructured.Unstructured{Object: fields{"kind": "Widget", "spec": spec}})
		log.Events = append(log.Events, &replay.Event{Seq: i + 1, Type: replay.Loaded, Changes: []replay.Change{{Ref: ref, Object: object, Deleted: i == len(specs)-1}}})
	}
	read, err := replay.ReadLog(bytes.NewReader(written(t, log)))
	if err != nil {
		t.Fatal(err)
	}
	for i, event := range read.Events {
		change := event.Changes[0]
		if diff := cmp.Diff(specs[i], change.Object.Fields()["spec"]); diff != "" {
			t.Errorf("version %d: %s", i, diff)
		}
		if i > 0 && change.Before != read.Events[i-1].Changes[0].Object {
			t.Errorf("version %d does not follow the one before", i)
		}
	}
	if read.StateAt(len(specs)-1).Get(ref) == nil || read.StateAt(len(specs)).Get(ref) != nil {
		t.Error("the object does not leave the state exactly when it is deleted")
	}
}

func TestALogCutShortOpensUpToItsLastWholeEvent(t *testing.T) {
	data, whole := fixture(t)
	for cut := bytes.IndexByte(data, '\n') + 1; cut < len(data)-1; cut += 211 {
		log, err := replay.ReadLog(bytes.NewReader(data[:cut]))
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		if want := bytes.Count(data[:cut+1], []byte("\n")) - 1; !log.Truncated || len(log.Events) != want || replay.FirstDifference(log, whole) != 0 {
			t.Fatalf("cut at %d: %d events, want %d; truncated %v", cut, len(log.Events), want, log.Truncated)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	data, _ := fixture(t)
	for _, c := range []struct{ old, damaged, says string }{
		{`"version":1`, `"version":2`, "format version 2"},
		{`reconsim-log`, `other`, "not a reconsim log"},
		{`{"n":3,`, `{"n":4,`, "line 4"},
		{`{"n":3,`, `{"n":3`, "line 4"},
		{`"type":"step"`, `"type":"stop-gap"`, "unknown type"},
		{`"pass":`, `"pass":99999`, "does not come before"},
	} {
		_, err := replay.ReadLog(strings.NewReader(strings.Replace(string(data), c.old, c.damaged, 1)))
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", c.damaged, err, c.says)
		}
	}
}

func TestFirstDifference(t *testing.T) {
	_, a := fixture(t)
	_, b := fixture(t)
	b.Events[6].At++
	if got := replay.FirstDifference(a, b); got != 7 {
		t.Errorf("got %d", got)
	}
}

func TestAFailedExpectMayBeWordedOtherwise(t *testing.T) {
	for name, same := range map[string]bool{"expect": true, "converges": false} {
		_, a := fixture(t)
		_, b := fixture(t)
		older, newer := &a.Verdict().Findings[0], &b.Verdict().Findings[0]
		older.Name, older.Details, newer.Name = name, []string{"(-want +got)"}, name
		if got := replay.FirstDifference(a, b); (got == 0) != same || older.Details == nil {
			t.Errorf("%s: got %d, and the details %q", name, got, older.Details)
		}
	}
}

func FuzzRead(f *testing.F) {
	data, _ := fixture(f)
	f.Add(data)
	f.Add([]byte(`{"format":"reconsim-log","version":1,"scenario":{}}
{"n":1,"type":"loaded","changes":[{"ref":{"resource":"pods","name":"p"},"object":{"kind":"Pod"}}]}
{"n":2,"type":"reconcile","reconcile":{"causes":[{"by":"watch","event":1}]}}
{"n":3,"type":"call","pass":2,"call":{"verb":"patch"},"changes":[{"ref":{"resource":"pods","name":"p"},"patch":{"spec":{}}}]}
{"n":4,"type":"verdict","verdict":{"outcome":"passed"}}
`))
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := replay.ReadLog(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, event := range log.Events {
			if line := event.String(); strings.ContainsAny(line, "\n\x1b") {
				t.Errorf("%q is not one line of text", line)
			}
		}
		again, err := replay.ReadLog(bytes.NewReader(written(t, log)))
		if err != nil || replay.FirstDifference(log, again) != 0 {
			t.Errorf("it does not survive being written: %v", err)
		}
	})
}
