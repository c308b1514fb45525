package zoo

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/sim"
)

// greeters plays the pods of every app, since a search makes apps of other names.
// Each takes a message over HTTP, and serves it once it is told to reload.
var greeters = sim.Network(func(servers sim.Servers) {
	servers.Pods("app", func(*corev1.Pod) sim.Server {
		staged, serving := "unset", "unset"
		admin := http.NewServeMux()
		admin.HandleFunc("PUT /message", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // It is in memory.
			staged = string(body)
			w.WriteHeader(http.StatusNoContent)
		})
		return sim.Server{HTTP: map[int]http.Handler{8080: admin}, Exec: func(c sim.Command) int {
			switch strings.Join(c.Args, " ") {
			case "appctl reload":
				serving = staged
			case "appctl show":
				fmt.Fprintln(c.Stdout, serving)
			default:
				return 127
			}
			return 0
		}}
	})
})
