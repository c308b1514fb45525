package report_test

import (
	"context"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func needBrowser(t *testing.T) string {
	browser := os.Getenv("RECONSIM_CHROMIUM")
	if browser == "" {
		t.Skip("set RECONSIM_CHROMIUM to the browser's command")
	}
	return browser
}

var (
	policy = regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)
	answer = regexp.MustCompile(`data-answer="([^"]*)"`)
)

// inBrowser opens a run's page, and returns the DOM that results or, if there is a script, its value.
func inBrowser(t *testing.T, log *replay.Log, script string) string {
	t.Helper()
	var page strings.Builder
	if err := report.HTML(&page, log, report.Options{}); err != nil {
		t.Fatal(err)
	}
	text := page.String()
	if script != "" {
		text = policy.ReplaceAllString(text, "") + `<script>
			const all = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
			const type = (id, value) => { const input = document.getElementById(id); input.value = value; input.dispatchEvent(new Event("input")); };
			const press = key => document.dispatchEvent(new KeyboardEvent("keydown", {key}));
			document.body.dataset.answer = (() => {` + script + `})();
			document.getElementById("data").remove();
		</script>`
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "report.html")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(folder, "profile"), "--window-size=1400,800", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root without it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, needBrowser(t), append(args, (&url.URL{Scheme: "file", Path: path}).String())...).Output()
	if err != nil {
		t.Fatal(err)
	}
	if script == "" {
		return string(dom)
	}
	value := answer.FindSubmatch(dom)
	if value == nil {
		t.Fatal("the script gave no answer")
	}
	return html.UnescapeString(string(value[1]))
}

func TestThePageOpensAtTheViolation(t *testing.T) {
	dom := inBrowser(t, storedFailure(t), "")
	for _, want := range []string{`aria-activedescendant="event-55"`, "<h2>#55 reconcile node/a ends</h2>", "<h3>Why it woke</h3>", `class="row idle"`, `class="row cited fault`} {
		if !strings.Contains(dom, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestThePageFiltersAndExplains(t *testing.T) {
	got := inBrowser(t, storedFailure(t), `
		const lanes = all("#lanes button").slice(0, 2);
		press("w");
		const cause = all("#inspector h2, #inspector h3").slice(0, 2);
		type("object", "secret/s");
		const byObject = all("#rows .action");
		type("object", "");
		type("actor", "kubelet");
		return [lanes, cause, byObject, [...new Set(all("#rows .actor"))]].join(" | ");`)
	if got != "scenario,maintenance | #50 reconcile node/a,Why it woke | load,step 2: delete secret/s | kubelet" {
		t.Errorf("got %s", got)
	}
}

func TestThePageShowsMarkupAsText(t *testing.T) {
	got := inBrowser(t, hostileRun(t), `
		for (const event of events) select(event.n);
		return [document.images.length, all(".message")[0].includes("<img src=x")];`)
	if got != "0,true" {
		t.Errorf("got %s", got)
	}
}

func TestThePageKeepsFewRowsOfALongRun(t *testing.T) {
	needBrowser(t)
	log := run(t, "settle: {quiet: 30h}", func(ctx context.Context, env sim.Env) error {
		for range 100_000 {
			_ = env.Client().Get(ctx, client.ObjectKey{Name: "a"}, &corev1.Node{})
			time.Sleep(time.Second)
		}
		return nil
	})
	got := inBrowser(t, log, `
		press("End");
		return [events.length > 100000, all("#rows .row").length < 50, all("#rows .selected .action")];`)
	if got != "true,true,verdict" {
		t.Errorf("got %s", got)
	}
}
