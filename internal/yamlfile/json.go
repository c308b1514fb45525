package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// isJSON reports whether data is one or more JSON objects or arrays.
func isJSON(data []byte) bool {
	if start := bytes.TrimSpace(data); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return false
	}
	if json.Valid(data) {
		return true
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || value[0] != '{' {
			return errors.Is(err, io.EOF)
		}
	}
}

// jsonParser turns valid JSON into nodes. The YAML parser refuses some valid JSON, such as
// surrogate pairs and long keys, and encoding/json gives no lines and hides duplicate keys.
type jsonParser struct {
	data []byte
	line int
}

func newJSONParser(data []byte) *jsonParser { return &jsonParser{data: data, line: 1} }

func (p *jsonParser) document() (*Node, error) {
	if p.skip(); len(p.data) == 0 {
		return nil, io.EOF
	}
	return p.value()
}

// skip passes white space and separators, which say nothing once the JSON is known to be valid.
func (p *jsonParser) skip() {
	for len(p.data) > 0 && strings.IndexByte(" \t\r\n,:", p.data[0]) >= 0 {
		if p.data[0] == '\n' {
			p.line++
		}
		p.data = p.data[1:]
	}
}

func (p *jsonParser) value() (*Node, error) {
	n := &Node{Kind: yaml.ScalarNode, Line: p.line}
	switch p.data[0] {
	case '{':
		n.Kind, n.Tag = yaml.MappingNode, "!!map"
		return n, p.content(n)
	case '[':
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
		return n, p.content(n)
	case '"':
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
		return n, p.text(n)
	}
	end := bytes.IndexAny(p.data, " \t\r\n,]}")
	n.Value, p.data = string(p.data[:end]), p.data[end:]
	n.Tag = n.ShortTag()
	return n, nil
}

func (p *jsonParser) content(n *Node) error {
	p.data = p.data[1:]
	for p.skip(); p.data[0] != '}' && p.data[0] != ']'; p.skip() {
		child, err := p.value()
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	p.data = p.data[1:]
	return nil
}

func (p *jsonParser) text(n *Node) error {
	end, simple := 1, true
	for ; p.data[end] != '"'; end++ {
		simple = simple && p.data[end] != '\\' && p.data[end] < 0x80
		if p.data[end] == '\\' {
			end++
		}
	}
	quoted := p.data[:end+1]
	p.data = p.data[end+1:]
	if simple {
		n.Value = string(quoted[1:end])
		return nil
	}
	return json.Unmarshal(quoted, &n.Value)
}
