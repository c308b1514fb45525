package yamlfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const lineWidth = 110

// Tree returns the nodes of a struct or map, as it marshals to JSON.
func Tree(value any) (*Node, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return newJSONParser(data).value()
}

// Marshal is Write for the Tree of a value, with every mapping and list unfolded as kubectl prints them.
func Marshal(value any) ([]byte, error) {
	root, err := Tree(value)
	if err != nil {
		return nil, err
	}
	unfoldAll(root)
	return Write(root)
}

func unfoldAll(n *Node) {
	Unfold(n)
	for _, child := range n.Content {
		unfoldAll(child)
	}
}

// Write returns a Tree as YAML in which whatever fits on a line is written on one.
func Write(root *Node) ([]byte, error) {
	style(root, 0)
	root.Style = 0
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// Lead moves the named keys, where present, to the front of a mapping.
func Lead(n *Node, names ...string) {
	for _, name := range slices.Backward(names) {
		for i := 0; IsMapping(n) && i < len(n.Content); i += 2 {
			if n.Content[i].Value == name {
				n.Content = slices.Concat(n.Content[i:i+2], n.Content[:i], n.Content[i+2:])
				break
			}
		}
	}
}

// Unfold keeps a mapping or list from being written on one line.
func Unfold(n *Node) { n.Column = unfolded }

// unfolded marks a node in a field that writing has no other use for.
const unfolded = -1

// style chooses how a node that starts at a column is written, and returns its width on one line.
func style(n *Node, column int) int {
	if IsScalar(n) {
		if n.Tag != "!!str" {
			return len(n.Value)
		}
		if n.Style = textStyle(n); n.Style == yaml.LiteralStyle {
			return lineWidth
		}
		return len(n.Value)
	}
	width := 0
	for _, child := range n.Content {
		width += style(child, column+2) + len(", ")
	}
	if n.Column == unfolded {
		return lineWidth
	}
	if column+width <= lineWidth-len("interleave: ") {
		n.Style = yaml.FlowStyle
	}
	return width
}

// needsQuotes matches what YAML 1.1 readers take for booleans, merge keys and base-60 numbers.
// The encoder quotes the rest by itself.
var needsQuotes = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?[0-9_]+(:[0-9.]+)+)$`)

func textStyle(n *Node) yaml.Style {
	text := strings.ReplaceAll(n.Value, "\n", "")
	switch {
	case needsQuotes.MatchString(n.Value) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return yaml.DoubleQuotedStyle
	case text == n.Value:
		return 0
	case n.Value[0] == ' ' || n.Value[0] == '\n' || strings.HasSuffix(n.Value, "\n\n"):
		return yaml.DoubleQuotedStyle
	}
	return yaml.LiteralStyle
}
