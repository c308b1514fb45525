package scaffold

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

// mainPackage is a program of the project.
type mainPackage struct {
	dir     string
	imports []string
}

// findMain returns the folder of the program that the operator's container runs.
func (s *setup) findMain(ctx context.Context, w *workload) (string, error) {
	const format = `{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}`
	listed, err := s.run(ctx, "go", "list", "-e", "-f", format, "./...")
	if err != nil {
		return "", err
	}
	var all []mainPackage
	for line := range strings.Lines(string(listed)) {
		fields := strings.Fields(line)
		all = append(all, mainPackage{path.Join(".", strings.TrimPrefix(fields[0], s.module.Module.Path)), fields[1:]})
	}
	if s.Main != "" {
		dir, err := s.own("--main", s.Main)
		if dir = folderOf(dir); err == nil && !slices.ContainsFunc(all, func(p mainPackage) bool { return p.dir == dir }) {
			err = fmt.Errorf("--main: %s is no main package of %s; %s", s.Main, s.module.Module.Path, words.Suggest(s.Main, s.foldersOf(all)))
		}
		return dir, err
	}
	all = slices.DeleteFunc(all, func(p mainPackage) bool {
		return !slices.Contains(p.imports, "k8s.io/client-go/rest") || slices.Contains(p.imports, modulePath+"/sim")
	})
	switch top := best(all, s.mainScorer(w)); len(top) {
	case 0:
		return "", fmt.Errorf("no main package of %s uses client-go; run simrun init in the operator's module, or add --main FOLDER", s.module.Module.Path)
	case 1:
		return top[0].dir, nil
	default:
		return "", fmt.Errorf("cannot tell which main package is the operator's; add --main with %s", words.Or(s.foldersOf(top)))
	}
}

func (s *setup) foldersOf(packages []mainPackage) (folders []string) {
	for _, p := range packages {
		folders = append(folders, s.shown(p.dir))
	}
	return folders
}

// mainScorer weighs the evidence that a program is the one in the operator's image.
func (s *setup) mainScorer(w *workload) func(mainPackage) int {
	var binary, image string
	command := s.entrypoint()
	if w != nil {
		image, _, _ = strings.Cut(path.Base(w.container.Image), ":")
		command = slices.Concat(w.container.Command, command)
	}
	if len(command) > 0 {
		binary = path.Base(command[0])
	}
	inImage, elsewhere := s.buildLines("Dockerfile", ".ko.yaml"), s.buildLines("Makefile", ".goreleaser.yaml", ".goreleaser.yml")
	return func(p mainPackage) int {
		builds := func(line []string) bool {
			return slices.ContainsFunc(line, func(word string) bool { return folderOf(word) == p.dir })
		}
		buildsBinary := func(line []string) bool {
			output := slices.Index(line, "-o") + 1
			return builds(line) && output > 0 && output < len(line) && path.Base(line[output]) == binary
		}
		name := path.Base(p.dir)
		return points(6, slices.Contains(p.imports, "k8s.io/client-go/util/workqueue")) - 2*distance(p.dir) +
			points(4, slices.ContainsFunc(slices.Concat(inImage, elsewhere), buildsBinary)) +
			points(3, slices.ContainsFunc(inImage, builds)) +
			points(2, slices.Contains([]string{binary, image, s.projectName()}, name)) +
			points(1, name == "." || name == "cmd" || likeOperator(name) > 1)
	}
}

// folderOf returns the package that an argument of "go build" names.
func folderOf(target string) string {
	if strings.HasSuffix(target, ".go") {
		return path.Dir(target)
	}
	return path.Clean(target)
}

var buildLine = regexp.MustCompile(`(?i)\s(build|install)\s|BUILD\w*[)}]\s|\bmain:`)

// buildLines returns the words of each line that may build a program.
func (s *setup) buildLines(files ...string) (lines [][]string) {
	for _, file := range files {
		text, _ := os.ReadFile(s.shown(file))
		for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", " ")) {
			if buildLine.MatchString(line) && !strings.Contains(line, "docker") && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				lines = append(lines, strings.Fields(line))
			}
		}
	}
	return lines
}

var entrypointLine = regexp.MustCompile(`(?m)^ENTRYPOINT\s+(\[.*\])`)

// entrypoint returns that of the Dockerfile's last stage, unless it starts the program through another.
func (s *setup) entrypoint() (command []string) {
	text, _ := os.ReadFile(s.shown("Dockerfile"))
	for _, match := range entrypointLine.FindAllSubmatch(text, -1) {
		if json.Unmarshal(match[1], &command) != nil || len(command) == 0 || mentions(filepath.Base(command[0]), "sh", "bash", "tini", "init", "env") {
			command = nil
		}
	}
	return command
}
