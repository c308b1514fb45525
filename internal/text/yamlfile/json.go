package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"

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
// surrogate pairs and long keys, and json.Unmarshal gives no lines and hides duplicate keys.
type jsonParser struct {
	data    []byte
	decoder *json.Decoder
	line    int
}

func newJSONParser(data []byte) *jsonParser {
	p := &jsonParser{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	p.decoder.UseNumber()
	return p
}

func (p *jsonParser) token() (json.Token, error) {
	from := p.decoder.InputOffset()
	token, err := p.decoder.Token()
	p.line += bytes.Count(p.data[from:p.decoder.InputOffset()], []byte("\n"))
	return token, err
}

// value returns the next one, or io.EOF.
func (p *jsonParser) value() (*Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &Node{Kind: yaml.ScalarNode, Line: p.line, Value: "null"}
	switch token := token.(type) {
	case json.Delim:
		if n.Kind, n.Value = yaml.MappingNode, ""; token == '[' {
			n.Kind = yaml.SequenceNode
		}
		err = p.content(n)
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	}
	n.Tag = n.ShortTag()
	return n, err
}

func (p *jsonParser) content(n *Node) error {
	for p.decoder.More() {
		child, err := p.value()
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	_, err := p.token() // the closing bracket
	return err
}
