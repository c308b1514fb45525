// Package pkgvars reads a program's source for the package variables that it changes while it runs.
package pkgvars

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Change is the first place at which a function other than init changes a package variable.
type Change struct {
	// Variable is written as "package.name", and File is relative to the root of the module.
	Variable, File string
	Line           int
}

func (c Change) String() string {
	return fmt.Sprintf("%s, changed at %s:%d", c.Variable, c.File, c.Line)
}

// Changes looks at the package of a source file, and at those of its module that it imports, directly or not.
// It finds nothing if the source is not there.
func Changes(file string) []Change {
	root, module := moduleOf(filepath.Dir(file))
	first, err := filepath.Rel(root, filepath.Dir(file))
	if module == "" || err != nil {
		return nil
	}
	var changes []Change
	folders := []string{filepath.ToSlash(first)}
	for i := 0; i < len(folders); i++ {
		pkg := parse(root, folders[i], i == 0 && strings.HasSuffix(file, "_test.go"))
		changes = append(changes, pkg.changes()...)
		for _, imported := range pkg.imports() {
			if folder, own := strings.CutPrefix(imported+"/", module+"/"); own && !slices.Contains(folders, path.Clean(folder)) {
				folders = append(folders, path.Clean(folder))
			}
		}
	}
	return changes
}

var moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

func moduleOf(folder string) (root, module string) {
	for ; filepath.IsAbs(folder) && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if text, err := os.ReadFile(filepath.Join(folder, "go.mod")); err == nil {
			if match := moduleLine.FindSubmatch(text); match != nil {
				return folder, string(match[1])
			}
		}
	}
	return "", ""
}

type parsedPackage struct {
	places *token.FileSet
	files  []*ast.File
}

func parse(root, folder string, withTests bool) parsedPackage {
	pkg := parsedPackage{places: token.NewFileSet()}
	entries, _ := os.ReadDir(filepath.Join(root, folder)) // What cannot be read has no suspects.
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") && !withTests {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(root, name))
		if file, err := parser.ParseFile(pkg.places, name, text, 0); err == nil {
			pkg.files = append(pkg.files, file)
		}
	}
	return pkg
}

func (p parsedPackage) imports() (paths []string) {
	for _, file := range p.files {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // It has been parsed.
			paths = append(paths, imported)
		}
	}
	return paths
}

// variables returns each package variable's declaration. Metrics are left out, since no controller acts on them.
func (p parsedPackage) variables() map[string]*ast.ValueSpec {
	declared := map[string]*ast.ValueSpec{}
	for _, file := range p.files {
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.VAR {
				for _, spec := range group.Specs {
					for _, name := range spec.(*ast.ValueSpec).Names {
						if name.Name != "_" && !isMetric(spec) {
							declared[name.Name] = spec.(*ast.ValueSpec)
						}
					}
				}
			}
		}
	}
	return declared
}

func isMetric(declaration ast.Node) bool {
	for node := range ast.Preorder(declaration) {
		if name, ok := node.(*ast.Ident); ok && (name.Name == "prometheus" || name.Name == "promauto") {
			return true
		}
	}
	return false
}

func (p parsedPackage) changes() (changes []Change) {
	declared := p.variables()
	for _, file := range p.files {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && function.Recv == nil && function.Name.Name == "init" {
				continue
			}
			for node := range ast.Preorder(decl) {
				for _, target := range changedBy(node) {
					name := rootOf(target)
					// The parser resolves a name that is declared in the same file, which tells a local one.
					if name == nil || declared[name.Name] == nil || name.Obj != nil && name.Obj.Decl != declared[name.Name] {
						continue
					}
					delete(declared, name.Name)
					at := p.places.Position(name.Pos())
					changes = append(changes, Change{file.Name.Name + "." + name.Name, at.Filename, at.Line})
				}
			}
		}
	}
	return changes
}

// changing matches the methods of sync, sync/atomic, sets and caches that change their receiver.
var changing = regexp.MustCompile(`^(Do|Add|Store|Swap|CompareAndSwap|LoadOrStore|Set|Insert|Put|Delete|Inc)((Int|Uint)\d+)?$`)

// changedBy returns what a statement or a call changes.
func changedBy(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		if node.Tok != token.DEFINE {
			return node.Lhs
		}
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.CallExpr:
		method, isMethod := node.Fun.(*ast.SelectorExpr)
		builtin, _ := node.Fun.(*ast.Ident)
		switch {
		case isMethod && changing.MatchString(method.Sel.Name) && cmp.Or(rootOf(method.X), method.Sel).Name != "atomic":
			return []ast.Expr{method.X}
		case isMethod && changing.MatchString(method.Sel.Name),
			builtin != nil && slices.Contains([]string{"delete", "clear", "close"}, builtin.Name):
			return node.Args[:min(1, len(node.Args))]
		}
	}
	return nil
}

// rootOf returns the x of x.field, x[key], *x and &x.
func rootOf(expr ast.Expr) *ast.Ident {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr
	case *ast.SelectorExpr:
		return rootOf(expr.X)
	case *ast.IndexExpr:
		return rootOf(expr.X)
	case *ast.StarExpr:
		return rootOf(expr.X)
	case *ast.UnaryExpr:
		return rootOf(expr.X)
	case *ast.ParenExpr:
		return rootOf(expr.X)
	}
	return nil
}
