package network

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/reconsim/reconsim/replay"
)

// records numbers what POSTs have created at outside hosts. The log has only the numbers, since an id may be a secret.
type records struct {
	mu     sync.Mutex
	posts  int
	byHost map[string][]record
}

type record struct {
	number int
	path   string
}

// expect is called before a handler, since those begin in the scheduler's order and may end together.
// The function that it returns says what the reply means, or nil if it has nothing to do with records.
func (all *records) expect(host string, r *http.Request) func(*httptest.ResponseRecorder) *replay.Records {
	all.mu.Lock()
	defer all.mu.Unlock()
	if r.Method == http.MethodPost {
		all.posts++
	}
	number := all.posts
	return func(reply *httptest.ResponseRecorder) *replay.Records {
		all.mu.Lock()
		defer all.mu.Unlock()
		gone := reply.Code < http.StatusMultipleChoices || reply.Code == http.StatusNotFound || reply.Code == http.StatusGone
		if r.Method == http.MethodDelete && gone && len(all.byHost[host]) > 0 {
			return &replay.Records{Deleted: all.under(host, path.Clean(r.URL.Path))}
		}
		if at := created(r, reply); at != "" {
			return &replay.Records{Created: all.add(host, record{number, at})}
		}
		return nil
	}
}

// add returns the record's number. A server that knows a repeated request names the first record again.
func (all *records) add(host string, made record) int {
	for _, known := range all.byHost[host] {
		if known.path == made.path {
			return known.number
		}
	}
	if all.byHost == nil {
		all.byHost = map[string][]record{}
	}
	all.byHost[host] = append(all.byHost[host], made)
	return made.number
}

func (all *records) under(host, target string) (numbers []int) {
	for _, known := range all.byHost[host] {
		if strings.HasPrefix(known.path+"/", target+"/") {
			numbers = append(numbers, known.number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// created returns the path of what a POST has made, if the reply says so by its Location or by an id.
func created(r *http.Request, reply *httptest.ResponseRecorder) string {
	if r.Method != http.MethodPost || reply.Code != http.StatusCreated {
		return ""
	}
	if location := reply.Header().Get("Location"); location != "" {
		if at, err := r.URL.Parse(location); err == nil {
			return path.Clean(at.Path)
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
