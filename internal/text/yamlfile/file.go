// Package yamlfile reads YAML and JSON strictly, with errors that give the file, the line and the
// likely fix, and writes compact YAML. It knows nothing of scenarios.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Node is a value with its line. Those that a File yields hold no aliases and no merge keys.
type Node = yaml.Node

// The limits on input.
const (
	maxSize  = 1 << 30
	maxDepth = 200
	// Aliases may add aliasAllowance bytes to a file, and aliasFactor times its size.
	aliasAllowance = 16 << 20
	aliasFactor    = 50
)

// errTooLarge is the refusal of input past maxSize.
var errTooLarge = errors.New("the input is larger than the limit of 1 GiB")

// File names the input in errors.
type File struct {
	Path string
	// Letters refuses an unquoted y or n where an object needs text, since kubectl reads a boolean.
	Letters bool
}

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
		if len(data) > maxSize {
			yield(nil, f.Errorf(&Node{Line: 1}, "%w", errTooLarge))
			return
		}
		next := f.parser(data)
		resolver := newResolver(f, min(aliasAllowance+aliasFactor*int64(len(data)), maxSize))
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
		return newJSONParser(text).value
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
