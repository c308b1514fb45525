package schema

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"
)

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	data, err := JSON()
	var schema jsonschema.Schema
	if err := errors.Join(err, json.Unmarshal(data, &schema)); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	check := func(text []byte) error {
		var document any
		return errors.Join(yaml.Unmarshal(text, &document), resolved.Validate(document))
	}
	paths, _ := filepath.Glob("../../../scenarios/catalog/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no catalogue")
	}
	for _, path := range append(paths, "../../../scenarios/testdata/format-1.yaml") {
		text, err := os.ReadFile(path)
		if err := errors.Join(err, check(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, bad := range []string{"stpes: []", "steps: [setle]", "steps: [{wait: 30}]", "steps: [{fail: {call: {vreb: get}, code: 500}}]", "objects: [{file: a, glob: b}]"} {
		if check([]byte("version: 1\n"+bad)) == nil {
			t.Errorf("the schema accepts %q", bad)
		}
	}
}
