// Package openapi describes served kinds in OpenAPI 3, as far as kubectl reads it: to learn that the server
// validates fields, to work out strategic merge patches, and for kubectl explain.
package openapi

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// object is a JSON object of a document.
type object = map[string]any

// Document describes the kinds of one group version. The result is ready for encoding/json.
func Document(version string, served []*kinds.Kind, patchTypes func(*kinds.Kind) []string) (any, error) {
	paths, schemas := object{}, components{}
	for _, kind := range served {
		gvk := object{"group": kind.GVK.Group, "version": kind.GVK.Version, "kind": kind.GVK.Kind}
		name, err := schemas.addKind(kind)
		if err != nil {
			return nil, err
		}
		schemas[name]["x-kubernetes-group-version-kind"] = []object{gvk}

		operation := func(action string, accepts []string, parameters ...string) object {
			op := object{
				"x-kubernetes-action": action, "x-kubernetes-group-version-kind": gvk,
				"responses": object{"200": object{"description": "OK", "content": content([]string{"application/json"}, name)}},
			}
			if accepts != nil {
				op["requestBody"] = object{"required": true, "content": content(accepts, name)}
				op["parameters"] = query(append(parameters, "dryRun", "fieldManager", "fieldValidation"))
			}
			return op
		}
		collection := "/" + Prefix(kind)
		if kind.Namespaced {
			collection += "/namespaces/{namespace}"
		}
		collection += "/" + kind.Plural
		paths[collection] = object{"post": operation("post", []string{"*/*"})}
		if kind.CreateOnly {
			continue
		}
		paths[collection+"/{name}"] = object{
			"get": operation("get", nil), "delete": operation("delete", nil),
			"put": operation("put", []string{"*/*"}), "patch": operation("patch", patchTypes(kind), "force"),
		}
	}
	return object{
		"openapi": "3.0.0", "info": object{"title": "Kubernetes", "version": version},
		"paths": paths, "components": object{"schemas": schemas},
	}, nil
}

// Prefix is the start of the kind's paths, such as apis/apps/v1, and the name of its document.
func Prefix(kind *kinds.Kind) string {
	if kind.GVK.Group == "" {
		return "api/" + kind.GVK.Version
	}
	return "apis/" + kind.GVK.GroupVersion().String()
}

func content(mediaTypes []string, schema string) object {
	all := object{}
	for _, mediaType := range mediaTypes {
		all[mediaType] = object{"schema": reference(schema)}
	}
	return all
}

func query(names []string) []object {
	var parameters []object
	for _, name := range names {
		parameters = append(parameters, object{"name": name, "in": "query", "schema": object{"type": "string"}})
	}
	return parameters
}

func reference(schema string) object { return object{"$ref": "#/components/schemas/" + schema} }

// modelName turns a path that starts with a domain, such as k8s.io/api/core/v1, into io.k8s.api.core.v1.
func modelName(path, name string) string {
	parts := strings.Split(path, "/")
	domain := strings.Split(parts[0], ".")
	slices.Reverse(domain)
	return strings.Join(slices.Concat(domain, parts[1:], []string{name}), ".")
}

func nameOf(t reflect.Type) string { return modelName(t.PkgPath(), t.Name()) }
