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
)

const modulePath = "github.com/reconsim/reconsim"

type requirement struct{ Path string }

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
	ours := requirement{modulePath}
	var commands [][]string
	switch source := p.source(); {
	case p.Reconsim == "" && (slices.Contains(module.Require, ours) || slices.Contains(module.Replace, replacement{ours})):
	case isCheckout(source):
		folder, err := filepath.Abs(source)
		if err != nil {
			return err
		}
		commands = append(commands, []string{"mod", "edit", "-replace=" + modulePath + "=" + folder})
	default:
		commands = append(commands, []string{"get", modulePath + "@" + source})
	}
	for _, args := range append(commands, []string{"mod", "tidy"}) {
		p.say("running go %s", strings.Join(args, " "))
		if _, err := p.run(ctx, "go", args...); err != nil {
			return errors.Join(err, errors.New("the files are written, but go.mod is not ready; run simrun init again with --reconsim VERSION, or with the folder of a checkout"))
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
	switch root := filepath.Dir(filepath.Dir(filepath.Dir(file))); {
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
