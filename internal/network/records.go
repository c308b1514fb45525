package network

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
)

// created returns the path of what a POST has made, if the reply says so by its Location or by an id.
func created(r *http.Request, reply *httptest.ResponseRecorder) string {
	if r.Method != http.MethodPost || reply.Code != http.StatusCreated {
		return ""
	}
	if location := reply.Header().Get("Location"); location != "" {
		if at, err := r.URL.Parse(location); err == nil {
			return path.Clean(cmp.Or(at.Path, "/"))
		}
	}
	var body struct{ ID json.RawMessage }
	if json.Unmarshal(reply.Body.Bytes(), &body) != nil {
		return ""
	}
	id := strings.Trim(string(body.ID), `"`)
	if id == "" || id == "null" || strings.ContainsAny(id, `{[\`) {
		return ""
	}
	return path.Join(r.URL.Path, id)
}
