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

func (s *setup) readModule(ctx context.Context) (module goMod, err error) {
	if !s.exists("go.mod") {
		return module, fmt.Errorf("there is no %s; run simrun init at the root of your operator's module", s.shown("go.mod"))
	}
	out, err := s.run(ctx, "go", "mod", "edit", "-json")
	if err != nil {
		return module, err
	}
	return module, json.Unmarshal(out, &module)
}

// require adds reconsim to go.mod, unless that already says which one to use.
func (s *setup) require(ctx context.Context) error {
	module := s.module
	replaced := slices.ContainsFunc(module.Replace, func(r replacement) bool { return r.Old.Path == modulePath })
	var commands [][]string
	switch source := s.source(); {
	case s.Reconsim == "" && (replaced || module.versionOf(modulePath) != ""):
	case isCheckout(source):
		folder, err := filepath.Abs(source)
		if err != nil {
			return err
		}
		commands = append(commands, []string{"mod", "edit", "-replace=" + modulePath + "=" + folder})
	default:
		commands = append(commands, []string{"get", modulePath + "@" + source})
	}
	if err := s.runAndTidy(ctx, commands...); err != nil {
		return errors.Join(err, errors.New("the files are written, but go.mod is not ready; run simrun init again with --reconsim VERSION, or with the folder of a checkout"))
	}
	if err := s.alignKubernetes(ctx); err != nil {
		return err
	}
	if raised := s.raised(ctx); raised != "" {
		s.say("go.mod now has %s", raised)
	}
	if !s.exists("vendor/modules.txt") {
		return nil
	}
	vendor := []string{"mod", "vendor"}
	if s.exists("go.work") {
		vendor[0] = "work"
	}
	s.say("running go %s", strings.Join(vendor, " "))
	_, err := s.run(ctx, "go", vendor...)
	return err
}

// raised says which of the project's Kubernetes libraries reconsim has moved to another minor version.
func (s *setup) raised(ctx context.Context) string {
	now, _ := s.readModule(ctx)
	var changes []string
	for _, path := range []string{"sigs.k8s.io/controller-runtime", "k8s.io/client-go"} {
		if before := s.module.versionOf(path); before != "" && minorOf(before) < minorOf(now.versionOf(path)) {
			changes = append(changes, fmt.Sprintf("%s %s in place of %s", path, now.versionOf(path), before))
		}
	}
	return strings.Join(changes, ", and ")
}

// explainBuild gives the likely reason why the project does not build with reconsim, if go.mod shows one.
func (s *setup) explainBuild(ctx context.Context) error {
	if raised := s.raised(ctx); raised != "" {
		return fmt.Errorf("reconsim needs %s; bring the code up to date with that, and run simrun init again", raised)
	}
	if slices.ContainsFunc(s.module.Replace, func(r replacement) bool { return strings.HasPrefix(r.Old.Path, "k8s.io/") }) {
		return errors.New("go.mod replaces Kubernetes libraries, which may hold them below the versions that reconsim needs")
	}
	return nil
}

// inStep are the modules that reconsim brings in, and that compile only with k8s.io/api of their own release.
var inStep = []string{
	"k8s.io/apiextensions-apiserver", "k8s.io/apiserver", "k8s.io/component-base", "k8s.io/component-helpers",
	"k8s.io/kube-aggregator", "k8s.io/pod-security-admission", "k8s.io/streaming",
}

// alignKubernetes raises those that are behind a project with newer Kubernetes libraries.
func (s *setup) alignKubernetes(ctx context.Context) error {
	module, err := s.readModule(ctx)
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
	return s.runAndTidy(ctx, get)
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

func (s *setup) runAndTidy(ctx context.Context, commands ...[]string) error {
	for _, args := range append(commands, []string{"mod", "tidy"}) {
		s.say("running go %s", strings.Join(args, " "))
		if _, err := s.run(ctx, "go", args...); err != nil {
			return err
		}
	}
	return nil
}

// source is the reconsim that the project should use: by default, the one that is running.
func (s *setup) source() string {
	if s.Reconsim != "" {
		return s.Reconsim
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
