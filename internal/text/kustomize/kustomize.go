// Package kustomize renders a kustomization as "kustomize build" does, from files on this machine alone.
package kustomize

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// turn is held while rendering, since the library keeps its OpenAPI schema in package variables.
var turn sync.Mutex

// Quiet drops the library's warnings of deprecated fields, which it writes to [os.Stderr].
// That variable is swapped meanwhile, so this is for a command, and not for a test with others beside it.
var Quiet bool

// IsFile reports whether a file has one of the names that kustomize looks for.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// File returns a folder's kustomization, or "".
func File(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

// Render returns the objects of the kustomization in folder, as a JSON list.
func Render(folder string) ([]byte, error) {
	turn.Lock()
	defer turn.Unlock()
	if Quiet {
		if discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
			defer func(stderr *os.File) { os.Stderr, _ = stderr, discard.Close() }(os.Stderr)
			os.Stderr = discard
		}
	}
	// A relative path could be taken for a repository's address.
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder, options.LoadRestrictions = krusty.ReorderOptionUnspecified, types.LoadRestrictionsNone
	files := &localFiles{FileSystem: filesys.MakeFsOnDisk()}
	rendered, err := krusty.MakeKustomizer(options).Run(files, folder)
	if files.refusal != nil {
		return nil, files.refusal
	} else if err != nil {
		return nil, err
	}
	var objects [][]byte
	for _, resource := range rendered.Resources() {
		object, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", resource.CurId(), err)
		}
		objects = append(objects, bytes.TrimSpace(object))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(objects, []byte(","))), nil
}

// localFiles refuses a kustomization that would have the library download something, which could change between runs.
type localFiles struct {
	filesys.FileSystem
	// refusal is kept because the library reports any file that it cannot read as missing.
	refusal error
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	data, err := l.FileSystem.ReadFile(path)
	var k types.Kustomization
	if err != nil || !IsFile(path) || k.Unmarshal(data) != nil {
		return data, err
	}
	k.FixKustomization()
	for _, name := range filesOf(&k) {
		if !filepath.IsAbs(name) && !l.Exists(filepath.Join(filepath.Dir(path), name)) {
			l.refusal = fmt.Errorf("%s names %s, which is no file here. Generate it, or if it is remote, "+
				"save the output of \"kustomize build\" and use that", path, name)
			return nil, l.refusal
		}
	}
	return data, nil
}

// filesOf lists the files and folders that a kustomization reads.
func filesOf(k *types.Kustomization) []string {
	names := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators)
	names = append(names, k.OpenAPI["path"])
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Projects still use it.
		names = append(names, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Projects still use it.
		names = append(names, string(patch))
	}
	for _, replacement := range k.Replacements {
		names = append(names, replacement.Path)
	}
	var generators []types.GeneratorArgs
	for _, generator := range k.ConfigMapGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	for _, generator := range k.SecretGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	for _, generator := range generators {
		names = append(names, generator.EnvSources...)
		for _, source := range generator.FileSources {
			names = append(names, source[strings.Index(source, "=")+1:]) // It may be KEY=PATH.
		}
	}
	isInline := func(name string) bool { return strings.ContainsAny(name, "\n{") }
	return slices.DeleteFunc(names, isInline)
}
