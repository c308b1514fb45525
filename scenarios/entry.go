package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/kustomize"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// entry stands for the objects in other files.
type entry struct {
	File      string `json:"file,omitempty"`
	Kustomize string `json:"kustomize,omitempty"`
	Module    string `json:"module,omitempty"`
	// Without lists what to leave out, each as KIND or KIND/NAME.
	Without []string `json:"without,omitempty"`
}

func (l *loader) entry(n *yamlfile.Node) (manifests []Manifest, err error) {
	var e entry
	if err := l.Struct("a file entry", n, &e); err != nil {
		return nil, err
	}
	from := l.Path
	if e.Module != "" {
		folder, err := yamlfile.ModuleFolder(l.Path, e.Module)
		if err != nil {
			return nil, l.Errorf(n, "%w", err)
		}
		from = filepath.Join(folder, "go.mod")
	}
	switch {
	case (e.File == "") == (e.Kustomize == ""):
		return nil, l.Errorf(n, "an entry takes one path, as either file or kustomize")
	case e.File != "":
		manifests, err = l.readFiles(n, from, e.File)
	default:
		if manifests, err = l.render(from, e.Kustomize); err != nil {
			err = l.Errorf(n, "%w", err)
		}
	}
	if manifests = slices.DeleteFunc(manifests, e.leavesOut); err == nil && len(manifests) == 0 {
		err = l.Errorf(n, "%q holds no objects", cmp.Or(e.File, e.Kustomize))
	}
	return manifests, err
}

func (e entry) leavesOut(m Manifest) bool {
	kind, _, _ := strings.Cut(m.String(), "/")
	return slices.ContainsFunc(e.Without, func(name string) bool {
		return strings.EqualFold(name, kind) || strings.EqualFold(name, m.String())
	})
}

func (l *loader) readFiles(n *yamlfile.Node, from, pattern string) (manifests []Manifest, err error) {
	names, err := l.files.Match(from, pattern)
	if err != nil {
		return nil, l.Errorf(n, "%w", err)
	}
	for _, name := range names {
		data, err := l.files.Read(name)
		if err != nil {
			return nil, l.Errorf(n, "%w", err)
		}
		file := newLoader(nil, name)
		file.Letters = l.Letters
		found, err := file.manifestFile(data)
		if err != nil {
			return nil, fmt.Errorf("%w (read for %s)", err, l.At(n))
		}
		manifests = append(manifests, found...)
	}
	return manifests, nil
}

// render places each object at the top of the kustomization, since it may be made of many files.
func (l *loader) render(from, folder string) ([]Manifest, error) {
	if !l.files.OnDisk() {
		return nil, errors.New("kustomize reads only from the disk, and this scenario is not there")
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(filepath.Dir(from), folder)
	}
	file := kustomize.File(folder)
	if file == "" {
		return nil, fmt.Errorf("there is no kustomization.yaml in %s; kustomize takes a folder, relative to this file", folder)
	}
	data, err := kustomize.Render(folder)
	if err != nil {
		return nil, fmt.Errorf("kustomize: %w", err)
	}
	return ParseManifests(data, file)
}
