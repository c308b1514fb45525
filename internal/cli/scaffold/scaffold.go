// Package scaffold gives a kubebuilder project its first simulation: a package that
// registers its controllers, a test, a starter scenario and a simrun of its own.
// It creates files and never replaces one.
package scaffold

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/words"
)

const (
	packageDir  = "test/simulation"
	scenarioDir = packageDir + "/scenarios"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"quote":        strconv.Quote,
	"fromScenario": func(path string) string { return strconv.Quote("../../../" + path) },
}).ParseFS(templateFiles, "templates/*"))

var outputs = []struct{ path, template string }{
	{packageDir + "/controllers.go", "controllers.go.tmpl"},
	{packageDir + "/simulation_test.go", "test.go.tmpl"},
	{scenarioDir + "/starter.yaml", "starter.yaml.tmpl"},
	{"cmd/simrun/main.go", "main.go.tmpl"},
}

// Options configure [Init].
type Options struct {
	// Dir holds the project's go.mod.
	Dir string
	// Reconsim is the version to require, or the folder of a checkout to use in its place.
	Reconsim string
	// Out receives a line for each thing that is done.
	Out io.Writer
}

// project is what is known of the user's project. The templates read it.
type project struct {
	Options
	Module string
	code
	manifests
}

// Init writes the files that the project lacks, and adds reconsim to its go.mod.
func Init(ctx context.Context, options Options) error {
	p := &project{Options: options}
	module, err := p.readModule(ctx)
	if err != nil {
		return err
	}
	p.Module = module.Module.Path
	if err := p.readCode(); err != nil {
		return err
	}
	if len(p.Reconcilers) == 0 {
		return fmt.Errorf("found no reconciler in %s: no exported type has the methods Reconcile and SetupWithManager(mgr). \"kubebuilder create api\" makes one", p.Module)
	}
	if err := p.generateMissing(ctx); err != nil {
		return err
	}
	if err := p.readManifests(); err != nil {
		return err
	}
	p.say("found %s, %s, %s and %s", words.Count(len(p.Reconcilers), "reconciler"), words.Count(len(p.Webhooks), "webhook"),
		words.Count(len(p.resources), "CRD"), words.Count(len(p.Samples), "sample"))
	for _, output := range outputs {
		text, err := p.render(output.template)
		if err != nil {
			return err
		}
		if err := p.create(output.path, text); err != nil {
			return err
		}
	}
	if err := p.require(ctx, module); err != nil {
		return err
	}
	p.say("")
	p.say("Next:")
	p.say("  go test ./%s", packageDir)
	p.say("  go run ./cmd/simrun explore %s", scenarioDir)
	return nil
}

func (p *project) say(format string, args ...any) {
	fmt.Fprintln(p.Out, words.Printable(fmt.Sprintf(format, args...)))
}

func (p *project) render(name string) ([]byte, error) {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, p); err != nil {
		return nil, err
	}
	if strings.HasSuffix(name, ".go.tmpl") {
		return format.Source(text.Bytes())
	}
	return text.Bytes(), nil
}

func (p *project) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(p.Dir, path))
	return !errors.Is(err, fs.ErrNotExist)
}

func (p *project) create(path string, data []byte) error {
	if p.exists(path) {
		p.say("kept %s, which exists", path)
		return nil
	}
	full := filepath.Join(p.Dir, path)
	if err := os.MkdirAll(filepath.Dir(full), 0o755); err != nil {
		return err
	}
	err := wholefile.Write(full, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err == nil {
		p.say("wrote %s", path)
	}
	return err
}

// run runs a command in the project and returns what it printed.
func (p *project) run(ctx context.Context, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = p.Dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
