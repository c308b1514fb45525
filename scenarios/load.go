package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// ErrNotScenario is returned for a file that holds Kubernetes objects and nothing else.
var ErrNotScenario = errors.New("this file holds Kubernetes objects, not a scenario")

// Load reads a scenario file and the files that it names, and validates the result.
func Load(path string) (*Scenario, error) { return LoadFS(yamlfile.Disk, path) }

// LoadFS is [Load] for a file in fsys.
func LoadFS(fsys fs.FS, path string) (*Scenario, error) {
	files := yamlfile.NewFiles(fsys)
	data, err := files.Read(path)
	if err != nil {
		return nil, err
	}
	return newLoader(files, path).load(data)
}

// Parse is [Load] for YAML or JSON that is already in memory. The path gives the default name,
// the place in errors, and the folder in which other files are looked for.
func Parse(data []byte, path string) (*Scenario, error) {
	return newLoader(yamlfile.NewFiles(yamlfile.Disk), path).load(data)
}

// ParseManifests reads Kubernetes objects from YAML or JSON: any number of documents, each an
// object, a List or a plain list. The path is used for positions.
func ParseManifests(data []byte, path string) ([]Manifest, error) {
	return newLoader(nil, path).manifestFile(data)
}

// loader reads one file.
type loader struct {
	yamlfile.Decoder
	// files is nil in a file of manifests, which cannot name further files.
	files *yamlfile.Files
}

func newLoader(files *yamlfile.Files, path string) *loader {
	l := &loader{files: files}
	l.Decoder = yamlfile.Decoder{File: yamlfile.File{Path: path}, Special: l.special}
	return l
}

func (l *loader) at(n *yamlfile.Node) Position { return Position(l.At(n)) }

func (l *loader) load(data []byte) (*Scenario, error) {
	sc, root, err := l.scenario(data)
	if err != nil {
		return nil, err
	}
	sc.Path = l.Path
	if sc.Name == "" && l.Path != "" {
		sc.Name = strings.TrimSuffix(filepath.Base(l.Path), filepath.Ext(l.Path))
	}
	err = sc.Validate()
	if section, ok := errors.AsType[*sectionError](err); ok {
		err = l.Errorf(cmp.Or(yamlfile.Lookup(root, section.key), root), "%w", err)
	}
	if err != nil {
		return nil, err
	}
	return sc, nil
}

// scenario decodes the one document that is not a manifest, and adds the others to its objects.
func (l *loader) scenario(data []byte) (*Scenario, *yamlfile.Node, error) {
	var (
		sc      Scenario
		root    *yamlfile.Node
		objects []Manifest
	)
	for document, err := range l.Documents(data) {
		switch {
		case err != nil:
		case !isScenario(document):
			objects, err = l.appendManifests(objects, document)
		case root != nil:
			err = l.Errorf(document, "a file holds one scenario, which starts on line %d; any other document needs apiVersion and kind", root.Line)
		default:
			root, err = document, l.root(document, &sc)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	switch top := (&yamlfile.Node{Line: 1}); {
	case root == nil && len(objects) > 0:
		return nil, nil, l.Errorf(top, "%w; a scenario starts with \"version: %d\", and can name this file under \"objects:\"", ErrNotScenario, LatestFormatVersion)
	case root == nil:
		return nil, nil, l.Errorf(top, "the file is empty; a scenario starts with \"version: %d\"", LatestFormatVersion)
	}
	sc.Objects = append(sc.Objects, objects...)
	return &sc, root, nil
}

func isScenario(document *yamlfile.Node) bool {
	has := func(key string) bool { return yamlfile.Lookup(document, key) != nil }
	if yamlfile.IsList(document) {
		return !slices.ContainsFunc(document.Content, func(item *yamlfile.Node) bool { return yamlfile.Lookup(item, "kind") != nil })
	}
	return !has("apiVersion") && !has("kind") || has("version") && has("steps")
}

func (l *loader) root(document *yamlfile.Node, sc *Scenario) error {
	if !yamlfile.IsMapping(document) {
		return l.Errorf(document, "a scenario is a mapping that starts with \"version: %d\", not %s", LatestFormatVersion, yamlfile.Describe(document))
	}
	// The version is judged first, since a newer format may have any keys.
	version := yamlfile.Lookup(document, "version")
	if version != nil {
		if number, err := strconv.Atoi(version.Value); err == nil && (number < FormatVersion || number > LatestFormatVersion) {
			return l.Errorf(version, "%w", versionError(number))
		}
		l.Letters = version.Value != strconv.Itoa(FormatVersion)
	}
	known := *document
	known.Content = nil
	for key, value := range yamlfile.Pairs(document) {
		if !strings.HasPrefix(key.Value, "x-") { // such keys are a place for anchors
			known.Content = append(known.Content, key, value)
		}
	}
	err := l.Struct("the scenario", &known, sc)
	if err != nil && strings.HasSuffix(err.Error(), `needs the key "version"`) {
		return fmt.Errorf("%w; add \"version: %d\"", err, LatestFormatVersion)
	}
	return err
}

func versionError(version int) error {
	if version > LatestFormatVersion {
		return fmt.Errorf("the scenario has format version %d, and this release reads up to version %d; use a newer reconsim", version, LatestFormatVersion)
	}
	return fmt.Errorf("there is no format version %d; write \"version: %d\"", version, LatestFormatVersion)
}
