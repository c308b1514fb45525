package scaffold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const modulePath = "github.com/reconsim/reconsim"

type requirement struct{ Path, Version string }

type replacement struct{ Old requirement }

// goMod is the part of "go mod edit -json" that matters here.
type goMod struct {
	Module  requirement
	Require []requirement
	Replace []replacement
}

func (p *project) readModule(ctx context.Context) (module goMod, err error) {
	if !p.exists("go.mod") {
		return module, fmt.Errorf("there is no %s; run simrun init at the root of a kubebuilder project", filepath.Join(p.Dir, "go.mod"))
	}
	out, err := p.run(ctx, "go", "mod", "edit", "-json")
	if err != nil {
		return module, err
	}
	return module, json.Unmarshal(out, &module)
}

// require adds reconsim to go.mod, unless that already says which one to use.
func (p *project) require(ctx context.Context, module goMod) error {
	replaced := slices.ContainsFunc(module.Replace, func(r replacement) bool { return r.Old.Path == modulePath })
	var commands [][]string
	switch source := p.source(); {
	case p.Reconsim == "" && (replaced || module.versionOf(modulePath) != ""):
	case isCheckout(source):
		folder, err := filepath.Abs(source)
		if err != nil {
			return err
		}
		commands = append(commands, []string{"mod", "edit", "-replace=" + modulePath + "=" + folder})
	default:
		commands = append(commands, []string{"get", modulePath + "@" + source})
	}
	if err := p.runAndTidy(ctx, commands...); err != nil {
		return errors.Join(err, errors.New("the files are written, but go.mod is not ready; run simrun init again with --reconsim VERSION, or with the folder of a checkout"))
	}
	return p.alignKubernetes(ctx)
}

// inStep are the modules that reconsim brings in, and that compile only with k8s.io/api of their own release.
var inStep = []string{"k8s.io/apiextensions-apiserver", "k8s.io/apiserver", "k8s.io/component-base", "k8s.io/component-helpers"}

// alignKubernetes raises those that are behind a project with newer Kubernetes libraries.
func (p *project) alignKubernetes(ctx context.Context) error {
	module, err := p.readModule(ctx)
	if err != nil {
		return err
	}
	api, get := module.versionOf("k8s.io/api"), []string{"get"}
	for _, path := range inStep {
		if required := module.versionOf(path); required != "" && minorOf(required) < minorOf(api) {
			get = append(get, path+"@"+api)
		}
	}
	if len(get) == 1 {
		return nil
	}
	return p.runAndTidy(ctx, get)
}

func minorOf(text string) uint {
	if parsed, err := version.ParseGeneric(text); err == nil {
		return parsed.Minor()
	}
	return 0
}

func (m goMod) versionOf(path string) string {
	if i := slices.IndexFunc(m.Require, func(r requirement) bool { return r.Path == path }); i >= 0 {
		return m.Require[i].Version
	}
	return ""
}

func (p *project) runAndTidy(ctx context.Context, commands ...[]string) error {
	for _, args := range append(commands, []string{"mod", "tidy"}) {
		p.say("running go %s", strings.Join(args, " "))
		if _, err := p.run(ctx, "go", args...); err != nil {
			return err
		}
	}
	return nil
}

// source is the reconsim that the project should use: by default, the one that is running.
func (p *project) source() string {
	if p.Reconsim != "" {
		return p.Reconsim
	}
	info, _ := debug.ReadBuildInfo()
	_, file, _, _ := runtime.Caller(0)
	switch root := filepath.Join(filepath.Dir(file), "..", "..", ".."); {
	case info != nil && info.Main.Sum == "" && isCheckout(root):
		return root
	case info != nil && info.Main.Path == modulePath && strings.HasPrefix(info.Main.Version, "v"):
		return strings.TrimSuffix(info.Main.Version, "+dirty")
	}
	return "latest"
}

func isCheckout(dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && slices.Contains(strings.Split(string(text), "\n"), "module "+modulePath)
}
