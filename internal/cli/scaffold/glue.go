package scaffold

import (
	"context"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"github.com/reconsim/reconsim/internal/cli/project"
)

// writeGlue puts the test in the main package, unless the project has a simrun already.
func (s *setup) writeGlue(ctx context.Context) error {
	p := project.Project{Dir: s.Dir}
	switch dir, err := p.Glue(); {
	case err != nil:
		return err
	case dir != "":
		if given, _ := s.own("--main", s.Main); s.Main != "" && folderOf(given) != dir {
			return fmt.Errorf("--main: %s exists; delete it to have another package run", s.shown(filepath.Join(dir, project.GlueFile)))
		}
		s.say("kept %s, which exists", s.shown(filepath.Join(dir, project.GlueFile)))
		return nil
	case p.HasOwnCommand() && s.starter == nil && s.Main == "":
		s.say("kept the project's own simrun; to run the real main instead, delete %s and run simrun init again", s.shown(starterFile))
		return nil
	}
	var operator *workload
	if s.starter != nil {
		operator = s.starter.workload
	}
	dir, err := s.findMain(ctx, operator)
	if err != nil {
		return err
	}
	file, taken := filepath.Join(dir, project.GlueFile), declaredIn(s.shown(dir))
	if s.exists(file) || taken[project.GlueTest] {
		return fmt.Errorf("%s has a %s or a %s of its own; rename it, since simrun needs both names", s.shown(dir), project.GlueFile, project.GlueTest)
	}
	names := struct{ Sim, CLI, Name, Scenarios string }{"sim", "cli", controllerName, relative(s.shown(dir), p.Scenarios())}
	if taken[names.Sim] {
		names.Sim = "reconsim"
	}
	if taken[names.CLI] {
		names.CLI = "simcli"
	}
	text, err := format.Source(render("glue.go.tmpl", names))
	if err != nil {
		return err
	}
	return s.create(file, text)
}

// declaredIn returns the names that a package has taken, which an import cannot have too.
func declaredIn(dir string) map[string]bool {
	names := map[string]bool{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.SkipObjectResolution)
		if err != nil {
			continue // The build will say what is wrong.
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				names[node.Name.Name] = names[node.Name.Name] || node.Recv == nil
			case *ast.TypeSpec:
				names[node.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names[name.Name] = true
				}
			default:
				return true
			}
			return false
		})
	}
	return names
}
