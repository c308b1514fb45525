package crd

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
)

func pruneMetadata(fields map[string]any) (unknown []string, err error) {
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil || !found {
		return nil, err
	}
	return unknown, objectmeta.SetObjectMeta(fields, metadata)
}

// plainMetadata recognises the usual metadata, which a trip through JSON and ObjectMeta would leave as it is.
func plainMetadata(metadata any) bool {
	fields, plain := metadata.(map[string]any)
	for name, value := range fields {
		text, _ := value.(string)
		switch name {
		case "name", "generateName", "namespace", "uid", "resourceVersion":
			plain = plain && text != ""
		case "generation":
			number, _ := value.(int64)
			plain = plain && number != 0
		case "creationTimestamp":
			parsed, err := time.Parse(time.RFC3339, text)
			plain = plain && err == nil && !parsed.IsZero() && len(text) == len("2006-01-02T15:04:05Z")
		case "labels", "annotations":
			pairs, _ := value.(map[string]any)
			plain = plain && allStrings(maps.Values(pairs))
		case "finalizers":
			names, _ := value.([]any)
			plain = plain && allStrings(slices.Values(names))
		case "ownerReferences":
			owners, _ := value.([]any)
			plain = plain && len(owners) > 0 && !slices.ContainsFunc(owners, oddOwner)
		default:
			return false
		}
	}
	return plain
}

func oddOwner(owner any) bool {
	fields, _ := owner.(map[string]any)
	required := 0
	for name, value := range fields {
		_, isText := value.(string)
		_, isFlag := value.(bool)
		if isText && (name == "apiVersion" || name == "kind" || name == "name" || name == "uid") {
			required++
		} else if !isFlag || name != "controller" && name != "blockOwnerDeletion" {
			return true
		}
	}
	return required < 4
}

// allStrings is false for no values at all, since encoding drops an empty field.
func allStrings(values iter.Seq[any]) (ok bool) {
	for value := range values {
		if _, ok = value.(string); !ok {
			break
		}
	}
	return ok
}
