package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// reply is what a client returned. A watch has events in place of a body.
type reply struct {
	code       int
	retryAfter string
	warnings   []string
	body       []byte
	events     <-chan json.RawMessage
}

// sender sends a request through one client. It reports false, having done nothing, if the client has no way to say it.
type sender func(ctx context.Context, r request) (reply, bool)

const (
	// quiet is how long a watch must be silent before its events are taken as complete. For the simulator, time is virtual.
	quiet    = time.Second
	settling = 1500 * time.Millisecond
)

var reference = regexp.MustCompile(`\$\{(\d+)\.(\w+)\}`)

// crowd is one more disrupted pod than a budget may list.
var crowd = sync.OnceValue(func() string {
	pods := object{}
	for i := range 2001 {
		pods[fmt.Sprint("p", i)] = "2020-01-01T00:00:00Z"
	}
	return string(must(json.Marshal(pods)))
})

func namespaceOf(s script) string {
	hash := fnv.New32a()
	hash.Write([]byte(s.name))
	return fmt.Sprintf("c%08x", hash.Sum32())
}

// run sends a script's steps, and returns an answer for each. It returns nil if the client cannot say one of them.
func run(t *testing.T, s script, send sender) []answer {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	namespace := namespaceOf(s)
	read := func(r request) []byte {
		if got, said := send(ctx, r); said && got.code < 300 {
			return got.body
		}
		return nil
	}
	if got, _ := send(ctx, s.parse("create ns/"+namespace, "", nil)); got.code >= 300 {
		t.Errorf("%s: creating its namespace: %d %s", s.name, got.code, got.body)
	}

	var (
		answers []answer
		bodies  [][]byte
		events  <-chan json.RawMessage
	)
	variables := strings.NewReplacer("$ns", namespace, "$crowd", crowd())
	masks := newMasks(s, namespace)
	for _, step := range s.steps {
		var got reply
		switch step {
		case "settle":
			time.Sleep(settling)
		case "events":
			got.body = must(json.Marshal(object{"events": drain(events)}))
		default:
			filled := reference.ReplaceAllStringFunc(variables.Replace(step), func(ref string) string {
				parts := reference.FindStringSubmatch(ref)
				var earlier struct{ Metadata, Status object }
				_ = json.Unmarshal(bodies[must(strconv.Atoi(parts[1]))-1], &earlier) // That step's own failure is what gets reported.
				value, _ := cmp.Or(earlier.Metadata[parts[2]], earlier.Status[parts[2]]).(string)
				return value
			})
			var said bool
			if got, said = send(ctx, s.parse(filled, namespace, read)); !said {
				return nil
			}
			if got.events != nil {
				events = got.events
				time.Sleep(quiet) // A real server answers before it has read the watch's first state.
			}
		}
		bodies, answers = append(bodies, got.body), append(answers, masks.answerOf(step, got))
	}
	return answers
}

func drain(events <-chan json.RawMessage) (all []json.RawMessage) {
	for range 1000 {
		select {
		case event, open := <-events:
			if !open {
				return append(all, json.RawMessage(`"closed"`))
			}
			all = append(all, event)
		case <-time.After(quiet):
			return all
		}
	}
	return all
}
