package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// sweeps spoil each field of each rich object in a few ways, and try the result as a create and as an update, in dry runs.
// So they compare defaults, validation, immutability and generations.
func sweeps() (scripts []script) {
	rich := readYAML[map[string]object]("testdata/rich.yaml")
	for _, name := range slices.Sorted(maps.Keys(rich)) {
		resource, _, _ := strings.Cut(name, " ")
		valid := merged([]byte("{}"), templates()[kindNamed(resource).Resource], must(json.Marshal(rich[name])))
		stored := resource + "/$ns-a"
		s := script{name: "sweep: " + name, independent: true, base: valid, steps: []string{fmt.Sprintf("create %s %s", stored, must(json.Marshal(rich[name])))}}
		if status := rich[name]["status"]; status != nil {
			s.steps = append(s.steps, fmt.Sprintf("merge %s/status %s", stored, must(json.Marshal(object{"status": status}))))
		}
		walk(nil, rich[name], func(path []string, node any) {
			for _, patch := range spoilings(path, node) {
				if path[0] == "status" {
					s.steps = append(s.steps, fmt.Sprintf("json %s/status?dryRun=All %s", stored, patch))
				} else {
					s.steps = append(s.steps, fmt.Sprintf("vary %s/$ns-b?dryRun=All %s", resource, patch), fmt.Sprintf("json %s?dryRun=All %s", stored, patch))
				}
			}
		})
		scripts = append(scripts, s)
	}
	return scripts
}

// spoilings returns JSON patches that each change one node.
func spoilings(path []string, node any) (patches []string) {
	if len(path) == 0 || node == nil || len(path) == 1 && path[0] == "metadata" {
		return nil
	}
	pointer := ""
	for _, key := range path {
		pointer += "/" + strings.ReplaceAll(key, "/", "~1")
	}
	patches = []string{fmt.Sprintf(`[{"op":"remove","path":%q}]`, pointer)}
	replace := func(values ...string) {
		for _, value := range values {
			patches = append(patches, fmt.Sprintf(`[{"op":"replace","path":%q,"value":%s}]`, pointer, value))
		}
	}
	switch v := node.(type) {
	case string:
		if replace(`"other"`); v != "" && v[0] >= '0' && v[0] <= '9' {
			replace(`"-1"`, `"7"`)
		} else {
			replace(`"/Odd one/../"`)
		}
	case float64:
		replace("-1", "0", "70000")
	case bool:
		replace(fmt.Sprint(!v))
	case []any:
		if len(v) > 0 {
			patches = append(patches, fmt.Sprintf(`[{"op":"copy","from":"%s/0","path":"%[1]s/-"}]`, pointer))
		}
	case object:
		if len(v) > 1 {
			replace("{}")
		}
	}
	return patches
}
