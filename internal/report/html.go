package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

var (
	//go:embed page/page.html
	pageSource string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/*.js
	pageScripts embed.FS
)

// pageScript joins the scripts, each after those that it needs to start.
func pageScript() (string, error) {
	var script strings.Builder
	for _, name := range []string{"model", "diff", "reads", "filter", "inspector", "timeline", "controls"} {
		text, err := pageScripts.ReadFile("page/" + name + ".js")
		if err != nil {
			return "", err
		}
		script.Write(text)
	}
	return script.String(), nil
}

// pageData is what the page's scripts read. Events[i] is event i+1 as a log stores it, and
// Words[i] its action, its outcome and whether it failed.
type pageData struct {
	Events   []json.RawMessage `json:"events"`
	Words    [][3]any          `json:"words"`
	Findings []Finding         `json:"findings"`
	// Names has what kubectl would take for each resource.
	Names map[string][]string `json:"names"`
	// Missed has, by Seq, the objects that a cached list lacked only because its cache was behind.
	Missed map[int][]replay.Ref `json:"missed"`
}

// HTML writes one page that needs no network: a timeline of the run that opens at its violation.
func HTML(w io.Writer, log *replay.Log, opts Options) error {
	h := newHistory(log)
	result := h.result(opts)
	data, err := h.pageData()
	if err != nil {
		return err
	}
	data.Findings = slices.Concat(result.Findings, result.Warnings)
	encoded, err := json.Marshal(data) // escapes < and >, so nothing in it can end its element
	if err != nil {
		return err
	}
	page, err := template.New("page").Funcs(template.FuncMap{"printable": words.Printable}).Parse(pageSource)
	if err != nil {
		return err
	}
	script, err := pageScript()
	if err != nil {
		return err
	}
	scriptHash := sha256.Sum256([]byte(script))
	word, _ := label(result.Outcome)
	return page.Execute(w, struct {
		Result
		All                                         []Finding
		Label, About, Exercised, Judged, ScriptHash string
		Style                                       template.CSS
		Data, Script                                template.JS
	}{
		result, data.Findings, word, result.about(), exercised(result.Stats), judged(result.Stats),
		base64.StdEncoding.EncodeToString(scriptHash[:]),
		template.CSS(pageStyle), template.JS(encoded), template.JS(script),
	})
}

// pageData stores the events in the log's own format, whose patches keep a long run's page small.
func (h *history) pageData() (pageData, error) {
	data := pageData{Events: []json.RawMessage{}, Names: resourceNames(h.log), Missed: missedByLists(h.log)}
	var lines bytes.Buffer
	writer := replay.NewWriter(&lines, replay.Header{})
	for _, event := range h.log.Events {
		if err := writer.Write(h.shown(event)); err != nil {
			return data, err
		}
		row := h.row(event)
		if missed := data.Missed[event.Seq]; len(missed) > 0 && !strings.Contains(row.Outcome, "stale") {
			row.Outcome += "; stale: it lacks " + missed[0].String()
		}
		data.Words = append(data.Words, [3]any{row.Action, row.Outcome, row.Failed})
	}
	if err := writer.Flush(); err != nil {
		return data, err
	}
	_, events, _ := bytes.Cut(lines.Bytes(), []byte("\n"))
	for line := range bytes.Lines(events) {
		data.Events = append(data.Events, line)
	}
	return data, nil
}

// shown builds the event anew from the parts that the page shows, so that no text reaches it unchecked.
func (h *history) shown(e *replay.Event) *replay.Event {
	shown := &replay.Event{
		Seq: e.Seq, At: e.At, Type: e.Type, Actor: e.Actor, StandIn: e.StandIn, Reconciler: e.Reconciler, Pass: e.Pass,
		Delivery: e.Delivery, Reconcile: e.Reconcile, Seen: e.Seen, Stack: h.secrets.texts(e.Stack),
	}
	if e.Call != nil {
		shown.Call = new(*e.Call)
		shown.Call.Message, shown.Call.Patch = h.secrets.text(e.Call.Message), ""
		if !isSecret(e.Call.Ref) {
			shown.Call.Patch = h.secrets.text(e.Call.Patch)
		}
	}
	if e.Result != nil {
		shown.Result = &replay.Result{Label: e.Result.Label}
		for _, link := range e.Result.Errors {
			link.Message = h.secrets.text(link.Message)
			shown.Result.Errors = append(shown.Result.Errors, link)
		}
	}
	for _, change := range e.Changes {
		change.Object = replay.NewObject(&unstructured.Unstructured{Object: h.secrets.fields(change.Ref, change.Object)})
		shown.Changes = append(shown.Changes, change)
	}
	return shown
}
