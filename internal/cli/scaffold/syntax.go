package scaffold

import (
	"go/ast"
	"path"
	"strconv"
	"strings"
	"unicode"
)

func (pkg *goPackage) hasMethod(receiver, name string) bool {
	for _, file := range pkg.files {
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && receiver != "" && method.Name.Name == name && receiverOf(method) == receiver {
				return true
			}
		}
	}
	return false
}

func (pkg *goPackage) findStruct(name string) (*ast.File, *ast.StructType) {
	for _, file := range pkg.files {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
				structure, _ := spec.Type.(*ast.StructType)
				return file, structure
			}
		}
	}
	return nil, nil
}

// receiverOf returns the name of a method's type. It is "" for a function, and "_" for a generic type.
func receiverOf(decl *ast.FuncDecl) string {
	if decl.Recv.NumFields() == 0 {
		return ""
	}
	receiver := decl.Recv.List[0].Type
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	if name, ok := receiver.(*ast.Ident); ok {
		return name.Name
	}
	return "_"
}

// typeOf spells a named type with its package's path, as "*k8s.io/client-go/rest.Config" or ".Local".
func typeOf(file *ast.File, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return "*" + typeOf(file, expr.X)
	case *ast.SelectorExpr:
		return importedAs(file, expr.X) + "." + expr.Sel.Name
	case *ast.Ident:
		return "." + expr.Name
	}
	return ""
}

// importedAs returns the path of the package that expr names in file, or "".
func importedAs(file *ast.File, expr ast.Expr) string {
	name, ok := expr.(*ast.Ident)
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(importPath)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		if ok && local == name.Name {
			return importPath
		}
	}
	return ""
}

func identifier(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}
