package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reconsim/reconsim/scenarios"
)

const kustomizations = `
-- base/kustomization.yaml --
resources: [objects.yaml]
-- base/objects.yaml --
{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: b}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: c}}
-- overlay/kustomization.yaml --
namePrefix: web-
resources: [../base]
patches: [{target: {name: a}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "z"}]'}]
-- remote/kustomization.yaml --
resources: ["http://127.0.0.1:1/install.yaml"]
-- above/kustomization.yaml --
resources: [../remote]
`

func TestEntries(t *testing.T) {
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(kustomizations)), dir); err != nil {
		t.Fatal(err)
	}
	for entry, want := range map[string]string{
		"{kustomize: overlay}":                                   "[serviceaccount/web-b serviceaccount/web-z issuer/web-c]",
		"{kustomize: overlay, without: [Issuer]}":                "[serviceaccount/web-b serviceaccount/web-z]",
		"{file: base, without: [serviceaccount/a, Certificate]}": "[serviceaccount/b issuer/c]",
		"{file: base, without: [ServiceAccount, Issuer]}":        `a.yaml:2: "base" holds no objects`,
		"{file: base, kustomize: base}":                          "either file or kustomize",
		"{kustomize: .}":                                         "there is no kustomization.yaml",
		"{kustomize: above}":                                     "names http://127.0.0.1:1/install.yaml, which is no file here",
	} {
		var got string
		if sc, err := scenarios.Parse([]byte("version: 2\nobjects: ["+entry+"]"), dir+"/a.yaml"); err != nil {
			got = err.Error()
		} else {
			got = fmt.Sprint(sc.Objects)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", entry, got, want)
		}
	}
}

func TestKustomizeNeedsTheDisk(t *testing.T) {
	files := fstest.MapFS{"a.yaml": {Data: []byte("version: 2\nobjects: [{kustomize: .}]")}}
	if _, err := scenarios.LoadFS(files, "a.yaml"); err == nil || !strings.Contains(err.Error(), "only from the disk") {
		t.Errorf("got %v", err)
	}
}
