// Package yamlfile reads YAML and JSON strictly, with errors that give the file, the line and the
// likely fix, and writes compact YAML. It knows nothing of scenarios.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a value with its line. Those that a File yields hold no aliases and no merge keys.
type Node = yaml.Node

// The limits on input.
const (
	MaxSize  = 1 << 30
	MaxDepth = 200
	// Aliases may add aliasAllowance bytes to a file, and aliasFactor times its size.
	aliasAllowance = 16 << 20
	aliasFactor    = 50
)

// ErrTooLarge is the refusal of input past MaxSize.
var ErrTooLarge = errors.New("the input is larger than the limit of 1 GiB")

// File names the input in errors.
type File struct{ Path string }

// At gives a node's place, such as "drain.yaml:14".
func (f File) At(n *Node) string {
	if f.Path == "" {
		return "line " + strconv.Itoa(n.Line)
	}
	return f.Path + ":" + strconv.Itoa(n.Line)
}

// Errorf returns an error that starts with the node's place.
func (f File) Errorf(n *Node, format string, args ...any) error {
	return fmt.Errorf("%s: %w", f.At(n), fmt.Errorf(format, args...))
}

// Documents yields each document that is not empty. It stops at the first error.
func (f File) Documents(data []byte) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		if len(data) > MaxSize {
			yield(nil, f.Errorf(&Node{Line: 1}, "%w", ErrTooLarge))
			return
		}
		next := f.parser(data)
		resolver := newResolver(f, min(aliasAllowance+aliasFactor*int64(len(data)), MaxSize))
		for {
			document, err := next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				document, _, err = resolver.resolve(document, 0)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !IsNull(document) && !yield(document, nil) {
				return
			}
		}
	}
}

func (f File) parser(data []byte) func() (*Node, error) {
	if text := bytes.TrimPrefix(data, []byte("\ufeff")); isJSON(text) {
		return newJSONParser(text).document
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	return func() (*Node, error) {
		var document Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil, err
		} else if err != nil {
			return nil, f.syntaxError(err, data)
		}
		return document.Content[0], nil
	}
}

var (
	syntaxMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxHints pairs the parser's complaints with what usually causes them.
var syntaxHints = [][2]string{
	{"exceeded max depth", fmt.Sprintf("the limit on nesting is %d levels", MaxDepth)},
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, and quote text that starts with @, % or `"},
	{"mapping values are not allowed", `check the indentation, and quote text that holds ": "`},
	{"did not find expected ','", "close the bracket that opens here, and quote text that holds brackets or commas"},
	{"did not find expected", "check the indentation and the quotes from here on"},
	{"could not find expected ':'", `a key needs ": " after it`},
	{"unexpected end of stream", "close the quote that opens here"},
	{"unknown escape", `use single quotes around text that holds \`},
	{"unknown anchor", "define it with & before this, or quote text that starts with *"},
	{"alphabetic or numeric character", "quote text that starts with * or &"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as plain UTF-8 text"},
}

// pastedHints pairs what copying from a page leaves in a file with its remedy.
var pastedHints = [][2]string{
	{"\n```", "remove the Markdown code fence"},
	{":\u00a0", "a no-break space follows the colon; type an ordinary space"},
}

func (f File) syntaxError(err error, data []byte) error {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := parts[2]
	switch anchor := unknownAnchor.FindStringSubmatch(message); {
	case anchor != nil:
		line = lineOf(data, bytes.Index(data, []byte("*"+anchor[1])))
	case line == 0:
		line = lineOf(data, bytes.IndexFunc(data, isNotText))
	case strings.HasPrefix(message, "did not find expected") && !strings.Contains(message, "alphabetic"):
		line++ // the library counts these lines from 0
	}
	for _, pasted := range pastedHints {
		if i := bytes.Index(append([]byte("\n"), data...), []byte(pasted[0])); i >= 0 && lineOf(data, i) <= line {
			return f.Errorf(&Node{Line: lineOf(data, i)}, "invalid YAML: %s", pasted[1])
		}
	}
	for _, hint := range syntaxHints {
		if strings.Contains(message, hint[0]) {
			message += "; " + hint[1]
			break
		}
	}
	return f.Errorf(&Node{Line: line}, "invalid YAML: %s", message)
}

func isNotText(r rune) bool {
	return r == '\ufffd' || r == 0x7f || r < ' ' && r != '\t' && r != '\n' && r != '\r'
}

func lineOf(data []byte, offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }

// IsNull reports whether a node is null or empty.
func IsNull(n *Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// IsScalar reports whether a node is a single value.
func IsScalar(n *Node) bool { return n.Kind == yaml.ScalarNode }

// IsMapping reports whether a node has keys.
func IsMapping(n *Node) bool { return n.Kind == yaml.MappingNode }

// IsList reports whether a node has items.
func IsList(n *Node) bool { return n.Kind == yaml.SequenceNode }

// Pairs yields a mapping's keys and values. It yields nothing for another node, or for nil.
func Pairs(n *Node) iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		if n == nil || !IsMapping(n) {
			return
		}
		for i := 0; i < len(n.Content) && yield(n.Content[i], n.Content[i+1]); i += 2 {
		}
	}
}

// Lookup returns the value of a key, or nil.
func Lookup(n *Node, name string) *Node {
	for key, value := range Pairs(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}
