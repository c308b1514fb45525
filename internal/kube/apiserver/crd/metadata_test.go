package crd

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestMetadataIsPlainOnlyIfPruningLeavesItAlone(t *testing.T) {
	for metadata, plain := range map[string]bool{
		"{name: a, generation: 2, creationTimestamp: '2030-01-01T00:00:00Z', labels: {a: ''}, finalizers: [a]}": true,
		"{ownerReferences: [{apiVersion: v1, kind: K, name: o, uid: '', controller: false}]}":                   true,
		"{ownerReferences: [{apiVersion: v1, kind: K, name: o, uid: u, controller: null}]}":                     false,
		"{ownerReferences: [{apiVersion: v1, kind: K, name: o}]}":                                               false, "{ownerReferences: []}": false,
		"{name: ''}": false, "{name: 1}": false, "{generation: 0}": false, "{labels: {}}": false, "{labels: {a: b, c: 1}}": false,
		"{finalizers: []}": false, "{creationTimestamp: null}": false, "{creationTimestamp: '2030-01-01T01:00:00+01:00'}": false,
		"{creationTimestamp: '0001-01-01T00:00:00Z'}": false, "{extra: a}": false, "3": false,
	} {
		var given, pruned map[string]any
		for _, into := range []*map[string]any{&given, &pruned} {
			if err := yaml.Unmarshal([]byte("metadata: "+metadata), into); err != nil {
				t.Fatal(err)
			}
		}
		_, err := pruneMetadata(pruned)
		if untouched := err == nil && Equal(given, pruned); untouched != plain || plainMetadata(given["metadata"]) != plain {
			t.Errorf("%s: untouched %v, taken for plain %v, want %v", metadata, untouched, plainMetadata(given["metadata"]), plain)
		}
	}
}
