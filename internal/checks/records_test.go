package checks_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/sim"
)

// catalog makes a record for each POST, unless it has seen its key. Every DELETE succeeds.
var catalog = sim.Network(func(servers sim.Servers) {
	byKey := map[string]string{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /records", func(w http.ResponseWriter, r *http.Request) {
		key := cmp.Or(r.URL.Query().Get("key"), rand.Text())
		byKey[key] = cmp.Or(byKey[key], "token-"+rand.Text())
		if r.URL.Query().Has("located") {
			w.Header().Set("Location", "https://catalog.invalid/records/"+byKey[key])
			w.WriteHeader(http.StatusCreated)
			return
		}
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"id": %q}`, byKey[key])
	})
	mux.HandleFunc("DELETE /records/{id...}", func(http.ResponseWriter, *http.Request) {})
	servers.Host("catalog.invalid", sim.Server{HTTP: map[int]http.Handler{0: mux}})
})

func askCatalog(method, path string) (id string, err error) {
	request, err := http.NewRequest(method, "http://catalog.invalid"+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return "", fmt.Errorf("the catalog says %s", response.Status)
	}
	var body struct{ ID string }
	_ = json.NewDecoder(response.Body).Decode(&body) // Some replies have none.
	return cmp.Or(body.ID, strings.TrimPrefix(response.Header.Get("Location"), "https://catalog.invalid/records/")), nil
}

func TestARecordLeftAtAnOutsideHost(t *testing.T) {
	const text = twoObjects + `
steps:
  - loseReply: {call: {service: http, verb: post}}
  - settle
  - patch: {object: cm/m, merge: {data: {retired: "true"}}}
`
	unregister := func(id string) error {
		_, err := askCatalog(http.MethodDelete, "/records/"+id)
		return err
	}
	// registers posts a record, and calls atOnce in the same reconcile and retire in a later one.
	registers := func(query string, atOnce, retire func(id string) error) sim.Option {
		return syncs(func(r *turn) (err error) {
			switch id := r.m.Data["id"]; {
			case id == "":
				if r.m.Data["id"], err = askCatalog(http.MethodPost, "/records"+query); err == nil {
					err = atOnce(r.m.Data["id"])
				}
			case id != "none" && r.m.Data["retired"] != "":
				r.m.Data["id"], err = "none", retire(id)
			default:
				return nil
			}
			if err != nil {
				return err
			}
			return r.Update(r.ctx, r.m)
		})
	}
	keep := func(string) error { return nil }
	// doubts deletes by id, unless a post has failed. Then it deletes all that have its name.
	doubts := syncs(func(r *turn) (err error) {
		switch id := r.m.Data["id"]; {
		case id == "":
			if r.m.Data["id"], err = askCatalog(http.MethodPost, "/records"); err != nil {
				r.m.Data["id"] = "named/m"
			}
		case id != "none" && r.m.Data["retired"] != "":
			r.m.Data["id"] = "none"
			return cmp.Or(unregister(id), r.Update(r.ctx, r.m))
		}
		return r.Update(r.ctx, r.m)
	})
	// hides keeps the id in a Secret, and posts once more when that is there.
	hides := func(query string) sim.Option {
		return syncs(func(r *turn) error {
			kept := &corev1.Secret{ObjectMeta: r.owned("record")}
			if r.m.Data["retired"] != "" {
				return cmp.Or(r.Get(r.ctx, client.ObjectKeyFromObject(kept), kept), unregister(string(kept.Data["id"])))
			}
			id, err := askCatalog(http.MethodPost, "/records"+query)
			if kept.Data = map[string][]byte{"id": []byte(id)}; err == nil {
				err = client.IgnoreAlreadyExists(r.Create(r.ctx, kept))
			}
			if err == nil && query != "" {
				_, err = askCatalog(http.MethodPost, "/records"+query)
			}
			return err
		})
	}
	const leaked, checked = "violated same-outcome", "checks: [same-outcome]"
	for name, c := range map[string]struct {
		controller      sim.Option
		checks, verdict string
	}{
		"posted twice":             {registers("", keep, unregister), checked, leaked},
		"named by its location":    {registers("?located", keep, unregister), checked, leaked},
		"posted with a key":        {registers("?key=m", keep, unregister), checked, "passed"},
		"all deleted by one name":  {doubts, checked, "passed"},
		"a message, never deleted": {registers("", keep, keep), checked, "passed"},
		"a lock, freed at once":    {registers("", unregister, keep), checked, "passed"},
		"with its id in a Secret":  {hides(""), checked, leaked},
		"with a key and a Secret":  {hides("?key=m"), checked, "passed"},
		"waived": {
			registers("", keep, unregister),
			`checks: [same-outcome, {name: same-outcome, waive: [{object: "http:host/catalog.invalid", cause: extra}]}]`, "passed",
		},
	} {
		result := sim.Run(t, inFormat(t, 2, text+c.checks), c.controller, catalog)
		told := strings.Contains(result.String(), "record 1, posted to catalog.invalid/records, is still there") &&
			strings.Contains(result.String(), "created record 2")
		if verdictOf(result.Verdict) != c.verdict || told != (c.verdict == leaked) {
			t.Errorf("%s: want %s, got %s", name, c.verdict, result)
		}
		var log strings.Builder
		if _, err := result.Log().WriteTo(&log); err != nil || strings.Contains(name, "Secret") && strings.Contains(log.String(), "token-") {
			t.Errorf("%s: the log holds the id (%v)", name, err)
		}
	}
}
