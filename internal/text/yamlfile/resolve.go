package yamlfile

import (
	"go.yaml.in/yaml/v3"
)

// extent is how large a node is with its aliases written out.
type extent struct {
	bytes int64
	depth int
}

// nodeOverhead is what a node counts for besides its text.
const nodeOverhead = 8

// resolver replaces aliases and merge keys by what they stand for, in place and without copying,
// and refuses duplicate keys and input past the limits.
type resolver struct {
	File
	allowance int64
	anchored  map[*Node]extent
}

func newResolver(f File, allowance int64) *resolver {
	return &resolver{File: f, allowance: allowance, anchored: map[*Node]extent{}}
}

func (r *resolver) resolve(n *Node, depth int) (*Node, extent, error) {
	if n.Kind == yaml.AliasNode {
		return r.alias(n, depth)
	}
	if depth > maxDepth {
		return nil, extent{}, r.tooDeep(n)
	}
	size := extent{bytes: nodeOverhead + int64(len(n.Value))}
	for i, child := range n.Content {
		resolved, childSize, err := r.resolve(child, depth+1)
		if err != nil {
			return nil, size, err
		}
		n.Content[i] = resolved
		size = extent{size.bytes + childSize.bytes, max(size.depth, childSize.depth+1)}
	}
	if IsMapping(n) {
		if err := r.mapping(n); err != nil {
			return nil, size, err
		}
	}
	if n.Anchor != "" {
		r.anchored[n] = size
	}
	return n, size, nil
}

func (r *resolver) alias(n *Node, depth int) (*Node, extent, error) {
	size, whole := r.anchored[n.Alias]
	r.allowance -= size.bytes
	switch {
	case !whole:
		return nil, size, r.Errorf(n, "the alias *%s lies inside its own anchor", n.Value)
	case r.allowance < 0:
		return nil, size, r.Errorf(n, "aliases expand past the limit of %d MiB plus %d times the file's size", aliasAllowance>>20, aliasFactor)
	case depth+size.depth > maxDepth:
		return nil, size, r.tooDeep(n)
	}
	return n.Alias, size, nil
}

func (r *resolver) tooDeep(n *Node) error {
	return r.Errorf(n, "nesting is deeper than the limit of %d levels", maxDepth)
}

// mapping checks the keys and folds in merge keys: the mapping's own keys win, then the earlier source's.
func (r *resolver) mapping(n *Node) error {
	lines := make(map[string]int, len(n.Content)/2)
	var sources []*Node
	own := n.Content[:0]
	for key, value := range Pairs(n) {
		if !IsScalar(key) {
			return r.Errorf(key, "a key must be text; if this is a template, render it first")
		}
		if line, seen := lines[key.Value]; seen {
			return r.Errorf(key, `duplicate key %q, first given on line %d; remove one, or add the missing "-" or "---" between them`, key.Value, line)
		}
		lines[key.Value] = key.Line
		switch {
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case IsList(value):
			sources = value.Content
		default:
			sources = []*Node{value}
		}
	}
	for _, source := range sources {
		if !IsMapping(source) {
			return r.Errorf(n, "<< takes a mapping or a list of mappings, not %s", Describe(source))
		}
		for key, value := range Pairs(source) {
			if _, seen := lines[key.Value]; !seen {
				lines[key.Value] = key.Line
				own = append(own, key, value)
			}
		}
	}
	n.Content = own
	return nil
}
