package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// maxSamplesOfKind bounds the files that are read for one kind.
const maxSamplesOfKind = 60

// sample is one apply step of the starter.
type sample struct {
	Source *source
	// Inline is an object that is in no file, as JSON.
	Inline string
	// refused is set once the operator's own webhook has refused it.
	refused bool
}

func (m *sample) describe(s *setup) string {
	if m.Inline != "" {
		return nameOf(m.Source.objects[0]) + ", made up from its CRD"
	}
	return s.shown(m.Source.Path)
}

// sampler chooses a sample for each kind.
type sampler struct {
	server *apiserver.Server
	// kinds has the kind with the most samples first: that is the one which the others build on.
	kinds      []schema.GroupKind
	candidates map[schema.GroupKind][]*sample
	// placeholders are the samples that nobody has filled in.
	placeholders map[schema.GroupKind]object
	// supplies hold only Secrets and the like, which a sample may name.
	supplies []*sample
	// given are the files that the user named, which are all taken.
	given     []*sample
	installed []object
}

var supplyKinds = []string{"Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim", "Role", "RoleBinding"}

func (s *setup) newSampler(st *starter, server *apiserver.Server) (*sampler, error) {
	p := &sampler{server: server, installed: objectsOf(st.sources)}
	files := slices.Clone(st.survey.files)
	if s.Samples != nil {
		var err error
		if files, err = p.takeGiven(s); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(files, bySampleOf(schema.GroupKind{}))
	crds := objectsOf(st.sources, crdKind)
	// What tests apply is often odd on purpose, so it is taken only if there is nothing else.
	shown := slices.DeleteFunc(slices.Clone(files), func(file yamlFile) bool { return sampleDistance(file.path) == testDistance })
	if p.findCandidates(s, crds, shown); len(p.candidates) == 0 {
		p.findCandidates(s, crds, files)
	}
	p.makeUp(crds)
	for _, file := range files {
		// An operator of built-in kinds has no CRD to say which files are its samples, so the plainest example is taken.
		isFirst := crds == nil && p.given == nil
		if sampleDistance(file.path) > 1 && s.Samples == nil || !isFirst && !file.hasOnly(supplyKinds...) {
			continue
		}
		src, err := s.read("file", file.path)
		switch m := (&sample{Source: src}); {
		case err != nil || p.check(src) != nil || m.repeats(p.installed):
		case isFirst:
			p.given = []*sample{m}
		default:
			p.supplies = append(p.supplies, m)
		}
	}
	return p, nil
}

// takeGiven takes each file that --samples names, and returns the files in the folders that it names.
func (p *sampler) takeGiven(s *setup) (files []yamlFile, err error) {
	for _, given := range s.Samples {
		path, err := s.own("--samples", given)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(given); err == nil && info.IsDir() {
			files = append(files, surveyOf(s.Dir, path).files...)
			continue
		}
		src, err := s.read("file", path)
		if err == nil {
			err = p.check(src)
		}
		if err != nil {
			return nil, fmt.Errorf("--samples: %s: %w", given, err)
		}
		p.given = append(p.given, &sample{Source: src})
	}
	return files, nil
}

// findCandidates lists, for each CRD, the files that the API server accepts.
func (p *sampler) findCandidates(s *setup, crds []object, files []yamlFile) {
	p.kinds, p.candidates, p.placeholders = nil, map[schema.GroupKind][]*sample{}, map[schema.GroupKind]object{}
	popularity := map[schema.GroupKind]int{}
	for _, crd := range crds {
		kind := definedBy(crd)
		of := slices.DeleteFunc(slices.Clone(files), func(file yamlFile) bool { return !file.has(kind.Kind) || file.has(crdKind) })
		p.kinds, popularity[kind] = append(p.kinds, kind), len(of)
		slices.SortStableFunc(of, bySampleOf(kind))
		for _, file := range of[:min(len(of), maxSamplesOfKind)] {
			src, err := s.read("file", file.path)
			if err != nil {
				continue
			}
			switch i := slices.IndexFunc(src.objects, func(o object) bool { return kindOf(o) == kind }); {
			case i < 0:
			case isPlaceholder(src.objects[i]):
				p.placeholders[kind] = cmp.Or(p.placeholders[kind], src.objects[i])
			case p.check(src) == nil:
				p.candidates[kind] = append(p.candidates[kind], &sample{Source: src})
			}
		}
	}
	slices.SortStableFunc(p.kinds, func(a, b schema.GroupKind) int { return popularity[b] - popularity[a] })
}

// makeUp adds a last resort for each kind that has a placeholder, or for every kind if the project has no sample at all.
func (p *sampler) makeUp(crds []object) {
	hasNone := len(p.candidates) == 0 && p.given == nil
	for _, crd := range crds {
		if kind := definedBy(crd); hasNone || p.placeholders[kind] != nil {
			if made := madeUp(crd, p.placeholders[kind]); made != nil && p.check(made.Source) == nil {
				p.candidates[kind] = append(p.candidates[kind], made)
			}
		}
	}
}

// isPlaceholder reports whether a sample is still as kubebuilder wrote it, with only a comment for a spec.
func isPlaceholder(o object) bool {
	spec, present := o.Object["spec"]
	return present && spec == nil
}

const testDistance = 4

// sampleDistance is 0 for the folder in which kubebuilder keeps samples, and grows towards those of tests.
func sampleDistance(path string) int {
	dir := filepath.Dir(path)
	switch {
	case mentions(dir, testWords...) || mentions(filepath.Base(path), "invalid", "fail", "bad", "broken") || !filepath.IsLocal(path):
		return testDistance
	case strings.HasSuffix(dir, "config/samples"):
		return 0
	case mentions(dir, "example", "examples", "sample", "samples", "quickstart"):
		return 1
	}
	return 3
}

var (
	plainWords  = []string{"sample", "example", "default", "simple", "basic", "minimal", "hello", "quickstart", "started"}
	versionWord = regexp.MustCompile(`^v\d`)
)

// bySampleOf puts first the file that is more likely to be the plain, working example of a kind.
func bySampleOf(kind schema.GroupKind) func(a, b yamlFile) int {
	// A word that names neither the kind nor a sample names a feature, as in "cluster-with-tls".
	features := func(file yamlFile) (n int) {
		for _, word := range wordsOf(lastNames(file.path)) {
			isKind := strings.Contains(strings.ToLower(kind.String()), word) || versionWord.MatchString(word)
			n += points(1, !isKind && !slices.Contains(plainWords, word) && !slices.Contains(docWords, word))
		}
		return n
	}
	isPlain := func(file yamlFile) int { return points(1, mentions(lastNames(file.path), plainWords...)) }
	return func(a, b yamlFile) int {
		return cmp.Or(sampleDistance(a.path)-sampleDistance(b.path), features(a)-features(b), isPlain(b)-isPlain(a), len(a.path)-len(b.path))
	}
}

// lastNames returns a file's name, without its extension, and that of its folder.
func lastNames(path string) string {
	return filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// check returns the API server's refusal of a sample, if any.
func (p *sampler) check(src *source) error {
	for _, o := range src.objects {
		kind, obj, err := p.server.Decode(o.Object)
		if err != nil {
			return err
		}
		if o.GetName() == "" {
			return fmt.Errorf("its %s has no name for a step to go by", o.GetKind())
		}
		// Its own namespace may not exist yet.
		if obj.SetNamespace(""); kind.Namespaced {
			obj.SetNamespace(metav1.NamespaceDefault)
		}
		obj.SetResourceVersion("")
		request := &apiserver.Request{Verb: apiserver.Create, Kind: kind, Namespace: obj.GetNamespace(), Body: obj, DryRun: []string{metav1.DryRunAll}}
		if err := p.server.Do(request).Err; err != nil {
			return err
		}
	}
	return nil
}

func (p *sampler) customKind(o object) *kinds.Kind {
	if kind := p.server.Kinds().ByGVK(o.GroupVersionKind()); kind != nil && kind.Custom {
		return kind
	}
	return nil
}
