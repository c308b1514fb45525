package project

import (
	"maps"
	"regexp"
	"slices"

	"github.com/reconsim/reconsim/internal/host/container"
	"github.com/reconsim/reconsim/scenarios"
)

// steersSimrun matches the variables that would change how simrun itself runs, or where it connects.
var steersSimrun = regexp.MustCompile(
	`^(GO[A-Z0-9]*|PATH|HOME|TMPDIR|TERM|TZ|NO_COLOR|KUBECONFIG|JOB_COMPLETION_INDEX|(LD|DYLD|XDG|SSL|GITHUB|RECONSIM|KUBERNETES_SERVICE)_.*|(?i:.*_proxy))$`)

// For returns a simrun that starts with the variables which the scenarios give to their controllers, since a package
// may read them as it is initialized. One on which they disagree is left out.
func (s Simrun) For(all ...*scenarios.Scenario) Simrun {
	values, disputed := map[string]string{}, map[string]bool{}
	for _, sc := range all {
		for _, spec := range sc.Controllers {
			given, _ := container.Of(spec, sc.Objects) // The run reports what is wrong.
			for name, value := range given.Env {
				if earlier, found := values[name]; found && earlier != value {
					disputed[name] = true
				}
				values[name] = value
			}
		}
	}
	s.env = nil
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !disputed[name] && !steersSimrun.MatchString(name) {
			s.env = append(s.env, name+"="+values[name])
		}
	}
	return s
}
