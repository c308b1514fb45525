package explore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/scenarios"
)

// reference is an entry of a scenario, or one of the files that an entry's folder or glob stands for.
type reference struct {
	// key is "file" or "kustomize".
	key     string
	without []string
	// pattern is relative to the module's root if there is a module, and otherwise to folder.
	module, folder, pattern string
	manifests               []scenarios.Manifest
}

// referencesOf reads a scenario's file again for the entries that loading replaced with their objects.
// One that cannot be read is left out, and its objects are then written in full.
func referencesOf(path string) (found []reference) {
	files := yamlfile.NewFiles(yamlfile.Disk)
	data, err := files.Read(path)
	if err != nil {
		return nil
	}
	seen := map[*yamlfile.Node]bool{}
	var visit func(*yamlfile.Node)
	visit = func(n *yamlfile.Node) {
		if seen[n] || yamlfile.Lookup(n, "kind") != nil {
			return
		}
		seen[n] = true
		for _, key := range []string{"file", "kustomize"} {
			if pattern := yamlfile.Lookup(n, key); pattern != nil && yamlfile.IsScalar(pattern) {
				entry := reference{key: key, pattern: pattern.Value, module: cmp.Or(yamlfile.Lookup(n, "module"), &yamlfile.Node{}).Value}
				for _, item := range cmp.Or(yamlfile.Lookup(n, "without"), &yamlfile.Node{}).Content {
					entry.without = append(entry.without, item.Value)
				}
				found = append(found, readEntry(files, path, entry)...)
			}
		}
		for _, child := range n.Content {
			visit(child)
		}
	}
	for document, err := range (&yamlfile.File{Path: path}).Documents(data) {
		if err == nil {
			visit(document)
		}
	}
	return found
}

// readEntry returns an entry as it is written, and then each of its files.
func readEntry(files *yamlfile.Files, from string, whole reference) []reference {
	if whole.module != "" {
		folder, err := yamlfile.ModuleFolder(from, whole.module)
		if err != nil {
			return nil
		}
		from = filepath.Join(folder, "go.mod")
	}
	whole.folder = filepath.Dir(from)
	if whole.key == "kustomize" || whole.without != nil {
		text, _ := json.Marshal(&scenarios.Scenario{Objects: []scenarios.Manifest{whole.entry(whole.folder, false)}})
		alone, err := scenarios.Parse(text, from)
		if err != nil {
			return nil
		}
		whole.manifests = alone.Objects
		return []reference{whole}
	}
	names, err := files.Match(from, whole.pattern)
	if err != nil {
		return nil
	}
	all := []reference{whole}
	for _, name := range names {
		one := whole
		one.pattern = name
		data, err := files.Read(name)
		if err == nil {
			one.manifests, err = scenarios.ParseManifests(data, name)
		}
		if err == nil && !filepath.IsAbs(whole.pattern) {
			one.pattern, err = filepath.Rel(one.folder, name)
		}
		if err != nil {
			return nil
		}
		all[0].manifests, all = append(all[0].manifests, one.manifests...), append(all, one)
	}
	return all
}

// entry gives the reference as a file in a folder must write it. byModule keeps the name of its module.
func (r reference) entry(folder string, byModule bool) scenarios.Manifest {
	fields, path := scenarios.Fields{}, r.pattern
	if r.module != "" && byModule {
		fields["module"] = r.module
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(resolved(r.folder), path)
		if relative, err := filepath.Rel(resolved(folder), path); err == nil {
			path = relative
		}
	}
	if fields[r.key] = filepath.ToSlash(path); r.without != nil {
		fields["without"] = r.without
	}
	return scenarios.Manifest{Fields: fields}
}

func resolved(path string) string {
	absolute, _ := filepath.Abs(path)
	linked, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(linked, absolute)
}

// referring returns a scenario as the file at path should hold it: with an entry wherever it has the
// objects of a reference, unchanged. It goes by content, so it does not matter what was cut or varied.
func referring(sc *scenarios.Scenario, references []reference, path string) ([]byte, error) {
	// A module can be named only from a folder of a module that requires it.
	for _, byModule := range []bool{true, false} {
		short := sc.Clone()
		replace := func(manifests []scenarios.Manifest) []scenarios.Manifest {
			return withEntries(manifests, references, func(r reference) scenarios.Manifest { return r.entry(filepath.Dir(path), byModule) })
		}
		short.Objects = replace(short.Objects)
		replaceApplied(short.Steps, replace)
		text, err := short.YAML()
		if err != nil {
			return nil, err
		}
		if read, err := scenarios.Parse(text, path); err == nil && sameScenario(read, sc) {
			return text, nil
		}
	}
	return sc.YAML()
}

func replaceApplied(steps []scenarios.Step, replace func([]scenarios.Manifest) []scenarios.Manifest) {
	for i, step := range steps {
		steps[i].Apply = replace(step.Apply)
		if step.Interleave != nil {
			replaceApplied(step.Interleave.Steps, replace)
		}
	}
}

func withEntries(manifests []scenarios.Manifest, references []reference, entry func(reference) scenarios.Manifest) (short []scenarios.Manifest) {
	equal := func(a, b scenarios.Manifest) bool { return reflect.DeepEqual(a.Fields, b.Fields) }
	for len(manifests) > 0 {
		next, length := manifests[0], 0
		for _, r := range references {
			if n := len(r.manifests); n > length && n <= len(manifests) && slices.EqualFunc(r.manifests, manifests[:n], equal) {
				next, length = entry(r), n
			}
		}
		short, manifests = append(short, next), manifests[max(length, 1):]
	}
	return short
}

func sameScenario(a, b *scenarios.Scenario) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// wholeFiles adds to cut the other objects of each file that it takes one from, since a part of a file cannot be referred to.
func wholeFiles(sc *scenarios.Scenario, cut []int) []int {
	fileOf := func(i int) string {
		at := string(sc.Objects[i].At)
		return at[:max(strings.LastIndex(at, ":"), 0)]
	}
	files := map[string]bool{}
	for _, i := range cut {
		files[fileOf(i)] = fileOf(i) != "" && fileOf(i) != sc.Path
	}
	var whole []int
	for i := range sc.Objects {
		if files[fileOf(i)] || slices.Contains(cut, i) {
			whole = append(whole, i)
		}
	}
	return whole
}
