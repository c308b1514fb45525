package clients

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/openapi"
)

// builtinDocuments keeps the encoded documents that have no custom kind in them, by prefix.
var builtinDocuments sync.Map

// openAPI answers what follows /openapi.
func (d httpDoor) openAPI(r *http.Request, path []string) *reply {
	served := d.backend.Kinds().All()
	switch name := strings.Join(path, "/"); {
	case name == "v2":
		return openAPIv2(r)
	case name == "v3":
		type entry struct {
			URL string `json:"serverRelativeURL"`
		}
		index := map[string]entry{}
		for _, kind := range served {
			index[openapi.Prefix(kind)] = entry{"/openapi/v3/" + openapi.Prefix(kind)}
		}
		return jsonReply(map[string]map[string]entry{"paths": index})
	case strings.HasPrefix(name, "v3/"):
		prefix := strings.TrimPrefix(name, "v3/")
		if served = slices.DeleteFunc(served, func(k *kinds.Kind) bool { return openapi.Prefix(k) != prefix }); len(served) > 0 {
			return openAPIv3(prefix, served)
		}
	}
	return pageNotFound()
}

func openAPIv3(prefix string, served []*kinds.Kind) *reply {
	builtin := !served[len(served)-1].Custom
	if body, known := builtinDocuments.Load(prefix); known && builtin {
		return newReply(http.StatusOK, runtime.ContentTypeJSON, body.([]byte))
	}
	document, err := openapi.Document(serverVersion().GitVersion, served, patchTypes)
	if err != nil {
		return text(http.StatusInternalServerError, err.Error())
	}
	rep := jsonReply(document)
	if builtin && rep.code == http.StatusOK {
		builtinDocuments.Store(prefix, rep.body)
	}
	return rep
}

// openAPIv2 describes no kind. kubectl fetches it to validate a List itself, finds nothing to check,
// and leaves the fields to the server.
func openAPIv2(r *http.Request) *reply {
	info := &openapiv2.Info{Title: "Kubernetes", Version: serverVersion().GitVersion}
	if !strings.Contains(r.Header.Get("Accept"), "+protobuf") {
		return jsonReply(map[string]any{"swagger": "2.0", "info": info, "paths": struct{}{}})
	}
	body, err := proto.Marshal(&openapiv2.Document{Swagger: "2.0", Info: info, Paths: &openapiv2.Paths{}, Definitions: &openapiv2.Definitions{}})
	if err != nil {
		return text(http.StatusInternalServerError, err.Error())
	}
	return newReply(http.StatusOK, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf", body)
}
