package scaffold

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// code is what the project's Go files declare, as expressions for the generated file.
type code struct {
	// Imports maps a package's name in the generated file to its path.
	Imports     map[string]string
	Schemes     []string
	Reconcilers []reconciler
	Webhooks    []string
	// Skipped says what was found but needs the user's own arguments.
	Skipped []string
}

type reconciler struct {
	Type   string
	Fields []field
}

// field has no Value if only the user can know it.
type field struct{ Name, Value string }

// usualFields gives a value for each type that a manager can supply. NAME stands for the controller's.
var usualFields = map[string]string{
	"sigs.k8s.io/controller-runtime/pkg/client.Client":   "mgr.GetClient()",
	"sigs.k8s.io/controller-runtime/pkg/client.Reader":   "mgr.GetAPIReader()",
	"sigs.k8s.io/controller-runtime/pkg/manager.Manager": "mgr",
	"sigs.k8s.io/controller-runtime.Manager":             "mgr",
	"*k8s.io/apimachinery/pkg/runtime.Scheme":            "mgr.GetScheme()",
	"k8s.io/apimachinery/pkg/api/meta.RESTMapper":        "mgr.GetRESTMapper()",
	"*k8s.io/client-go/rest.Config":                      "mgr.GetConfig()",
	"k8s.io/client-go/kubernetes.Interface":              "sim.EnvOf(mgr).Clientset()",
	"k8s.io/client-go/tools/events.EventRecorder":        "mgr.GetEventRecorder(NAME)",
	"k8s.io/client-go/tools/record.EventRecorder":        "mgr.GetEventRecorderFor(NAME)",
	"github.com/go-logr/logr.Logger":                     "mgr.GetLogger().WithName(NAME)",
}

// goPackage is the files of one folder, without its tests.
type goPackage struct {
	path  string
	files []*ast.File
}

func (p *project) readCode() error {
	packages, err := p.parsePackages()
	if err != nil {
		return err
	}
	p.Imports = map[string]string{}
	for _, pkg := range packages {
		for _, file := range pkg.files {
			if file.Name.Name == "main" {
				p.readSchemesOfMain(file)
				continue
			}
			for _, decl := range file.Decls {
				p.readDeclaration(pkg, decl)
			}
		}
	}
	slices.Sort(p.Schemes)
	p.Schemes = slices.Compact(p.Schemes)
	return nil
}

func (p *project) parsePackages() (packages []*goPackage, err error) {
	byPath := map[string]*goPackage{}
	err = filepath.WalkDir(p.Dir+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(p.Dir, name)
		switch base := entry.Name(); {
		case err != nil || rel == ".":
			return err
		case entry.IsDir() && (strings.ContainsAny(base[:1], "._") || slices.Contains([]string{"vendor", "testdata", "test", "bin", "hack"}, base) || p.exists(filepath.Join(rel, "go.mod"))):
			return filepath.SkipDir
		case entry.IsDir() || filepath.Ext(base) != ".go" || strings.HasSuffix(base, "_test.go") || strings.ContainsAny(base[:1], "._"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		importPath := path.Join(p.Module, filepath.ToSlash(filepath.Dir(rel)))
		if byPath[importPath] == nil {
			byPath[importPath] = &goPackage{path: importPath}
		}
		byPath[importPath].files = append(byPath[importPath].files, file)
		return nil
	})
	for _, importPath := range slices.Sorted(maps.Keys(byPath)) {
		packages = append(packages, byPath[importPath])
	}
	return packages, err
}

// readSchemesOfMain finds the kinds that the operator borrows from other modules.
func (p *project) readSchemesOfMain(file *ast.File) {
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || selector.Sel.Name != "AddToScheme" && selector.Sel.Name != "Install" {
			continue
		}
		if from := importedAs(file, selector.X); from != "" && from != "k8s.io/client-go/kubernetes/scheme" {
			p.Schemes = append(p.Schemes, p.qualify(from, selector.Sel.Name))
		}
	}
}

func (p *project) readDeclaration(pkg *goPackage, decl ast.Decl) {
	switch decl := decl.(type) {
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && value.Names[0].Name == "AddToScheme" {
				p.Schemes = append(p.Schemes, p.qualify(pkg.path, "AddToScheme"))
			}
		}
	case *ast.FuncDecl:
		name, receiver := decl.Name.Name, receiverOf(decl)
		isWebhook := strings.HasPrefix(name, "Setup") && strings.HasSuffix(name, "WebhookWithManager")
		isReconciler := name == "SetupWithManager" && pkg.hasMethod(receiver, "Reconcile")
		switch {
		case !isWebhook && !isReconciler:
		case decl.Type.Params.NumFields() != 1 || receiver != "" && !token.IsExported(receiver):
			skipped := strings.Join(slices.DeleteFunc([]string{pkg.path, receiver, name}, func(s string) bool { return s == "" }), ".")
			p.Skipped = append(p.Skipped, skipped)
			p.say("left out %s, which only your code knows how to call: add it to controllers.go", skipped)
		case isReconciler:
			p.Reconcilers = append(p.Reconcilers, reconciler{p.qualify(pkg.path, receiver), p.fieldsOf(pkg, receiver)})
		case receiver != "":
			p.Webhooks = append(p.Webhooks, fmt.Sprintf("(&%s{}).%s", p.qualify(pkg.path, receiver), name))
		default:
			p.Webhooks = append(p.Webhooks, p.qualify(pkg.path, name))
		}
	}
}

func (p *project) fieldsOf(pkg *goPackage, typeName string) (fields []field) {
	file, structure := pkg.findStruct(typeName)
	if structure == nil {
		return nil
	}
	controller := strconv.Quote(strings.ToLower(strings.TrimSuffix(typeName, "Reconciler")) + "-controller")
	for _, declared := range structure.Fields.List {
		typePath, names := typeOf(file, declared.Type), declared.Names
		if len(names) == 0 {
			names = []*ast.Ident{{Name: strings.TrimPrefix(path.Ext(typePath), ".")}}
		}
		for _, name := range names {
			if !name.IsExported() {
				continue
			}
			value := strings.ReplaceAll(usualFields[typePath], "NAME", controller)
			if value == "" {
				p.say("%s.%s is left at its zero value: set it in controllers.go", typeName, name.Name)
			}
			fields = append(fields, field{name.Name, value})
		}
	}
	return fields
}

// qualify imports a package into the generated file, and returns the name of one of its members there.
func (p *project) qualify(importPath, member string) string {
	name := identifier(path.Base(importPath))
	if len(name) > 1 && name[0] == 'v' && name[1] >= '0' && name[1] <= '9' {
		name = identifier(path.Base(path.Dir(importPath))) + name
	}
	taken := func(name string) bool {
		other, used := p.Imports[name]
		return used && other != importPath || !token.IsIdentifier(name) || slices.Contains([]string{"ctrl", "sim", "errors", "mgr", "setup", "err"}, name)
	}
	for n, base := 2, name; taken(name); n++ {
		name = fmt.Sprintf("%s%d", strings.TrimLeft(base, "0123456789")+"pkg", n)
	}
	p.Imports[name] = importPath
	return name + "." + member
}
