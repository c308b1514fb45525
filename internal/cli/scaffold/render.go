package scaffold

import (
	"bytes"
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
)

//go:embed templates
var templateFiles embed.FS

// render fills in a template. They are parsed here, and not at start-up, which every worker process pays for.
func render(name string, data any) []byte {
	functions := template.FuncMap{"quote": strconv.Quote, "scalar": scalar, "list": list}
	var text bytes.Buffer
	if err := template.Must(template.New(name).Funcs(functions).ParseFS(templateFiles, "templates/"+name)).Execute(&text, data); err != nil {
		panic(err) // a template that does not fit its data: no input leads here
	}
	return text.Bytes()
}

var plain = regexp.MustCompile(`^[\w./=-]+$`)

// scalar writes text for YAML, in quotes unless it reads as itself without them.
func scalar(text string) string {
	var read any
	if plain.MatchString(text) && yaml.Unmarshal([]byte(text), &read) == nil && read == text {
		return text
	}
	return strconv.Quote(text)
}

func list(items []string) string {
	var written []string
	for _, item := range items {
		written = append(written, scalar(item))
	}
	return "[" + strings.Join(written, ", ") + "]"
}
