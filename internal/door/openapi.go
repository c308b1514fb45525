package door

import "net/http"

func (d httpDoor) openAPI(r *http.Request, _ []string) *reply {
	return plainFormat(r).refusal(notModelled(d.backend, "OpenAPI"))
}
