package report_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// browser drives Chromium over the DevTools protocol. Scrolling, focus and the clipboard
// answer only to real input, which a script in the page cannot make.
type browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	program := os.Getenv("RECONSIM_CHROMIUM")
	if program == "" {
		t.Skip("set RECONSIM_CHROMIUM to the browser's command")
	}
	profile, err := os.MkdirTemp("", "chromium")
	theirCommands, commands, commandsErr := os.Pipe()
	replies, theirReplies, repliesErr := os.Pipe()
	if err := errors.Join(err, commandsErr, repliesErr); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-smooth-scrolling", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium will not start as root without it.
	}
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	if err := errors.Join(cmd.Start(), theirCommands.Close(), theirReplies.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = commands.Close() // It ends when its pipe does.
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _, _ = cmd.Wait(), replies.Close(), os.RemoveAll(profile)
	})
	return &browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

// tab is one open page.
type tab struct {
	*browser
	t       *testing.T
	session string
}

// send runs a command and decodes its result. If event is set, it then waits for that too.
func (p *tab) send(method string, with params, result any, event string) {
	p.t.Helper()
	p.lastID++
	command := params{"id": p.lastID, "method": method, "params": with}
	if p.session != "" {
		command["sessionId"] = p.session
	}
	text, err := json.Marshal(command)
	_, writeErr := p.commands.Write(append(text, 0))
	err = errors.Join(err, writeErr, p.replies.SetReadDeadline(time.Now().Add(3*time.Minute)))
	for answered := false; err == nil && (!answered || event != ""); {
		var reply struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
		}
		if text, err = p.reader.ReadBytes(0); err == nil {
			err = json.Unmarshal(text[:len(text)-1], &reply)
		}
		switch {
		case reply.Method == "Runtime.exceptionThrown":
			p.t.Errorf("the page threw %s", text)
		case reply.Method == event && event != "":
			event = ""
		case reply.ID != p.lastID:
		case reply.Error != nil:
			err = errors.New(string(reply.Error))
		default:
			if answered = true; result != nil {
				err = json.Unmarshal(reply.Result, result)
			}
		}
	}
	if err != nil {
		p.t.Fatalf("%s: %v", method, err)
	}
}

// open shows a run's page in a new tab that is 1400 pixels wide.
func (b *browser) open(t *testing.T, log *replay.Log) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	options := report.Options{Command: []string{"simrun", "my drain.yaml"}}
	if err := errors.Join(report.HTML(file, log, options), file.Close()); err != nil {
		t.Fatal(err)
	}
	p := &tab{browser: b, t: t}
	var ids struct{ TargetID, SessionID string }
	p.send("Target.createTarget", params{"url": "about:blank"}, &ids, "")
	p.send("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids, "")
	p.session = ids.SessionID
	t.Cleanup(func() { (&tab{browser: b, t: t}).send("Target.closeTarget", params{"targetId": ids.TargetID}, nil, "") })
	p.send("Runtime.enable", params{}, nil, "")
	p.send("Page.enable", params{}, nil, "")
	p.resize(1400, 800)
	p.send("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()}, nil, "Page.loadEventFired")
	return p
}

func (p *tab) resize(width, height int) {
	size := params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}
	p.send("Emulation.setDeviceMetricsOverride", size, nil, "")
}

func (p *tab) reload() { p.send("Page.reload", params{}, nil, "Page.loadEventFired") }

// eval gives an expression's value as text, once the page has been drawn. In it, one(selector) is
// an element and all(selector) the text of each.
func (p *tab) eval(expression string) string {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	p.send("Runtime.evaluate", params{"awaitPromise": true, "expression": `(async () => {
		const one = selector => document.querySelector(selector);
		const all = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
		await new Promise(requestAnimationFrame);
		return String(await (` + expression + `));
	})()`}, &reply, "")
	if reply.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// want waits a little for an expression to have a value, since scrolling and going back take a few frames.
func (p *tab) want(expression, want string) {
	p.t.Helper()
	got := p.eval(expression)
	for tries := 0; got != want && tries < 30; tries++ {
		got = p.eval(expression)
	}
	if got != want {
		p.t.Errorf("%s\n got %s\nwant %s", expression, got, want)
	}
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`one(%q).scrollIntoView({block: "nearest"})`, selector))
	var x, y float64
	centre := p.eval(fmt.Sprintf(`(box => [box.x + box.width/2, box.y + box.height/2])`+
		`(one(%q).getBoundingClientRect())`, selector))
	if _, err := fmt.Sscanf(centre, "%g,%g", &x, &y); err != nil {
		p.t.Fatal(err)
	}
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.send("Input.dispatchMouseEvent", params{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}, nil, "")
	}
}

var keyCodes = map[string]int{
	"Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "ArrowUp": 38, "ArrowDown": 40,
}

func (p *tab) press(key string) {
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		p.send("Input.dispatchKeyEvent", params{"type": kind, "key": key, "windowsVirtualKeyCode": keyCodes[key]}, nil, "")
	}
}

// filter types over what the object filter holds.
func (p *tab) filter(text string) {
	p.eval(`(one("#object").focus(), one("#object").select())`)
	p.send("Input.insertText", params{"text": text}, nil, "")
}

// show selects an event as a link to it does.
func (p *tab) show(seq int) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`location.hash = "#%d"`, seq))
	p.want(`all("#inspector h2")[0].split(" ")[0]`, fmt.Sprintf("#%d", seq))
}
