package suite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// place is what the loader puts before an error, and means nothing to someone who wrote no file.
var place = regexp.MustCompile(`^\S+:\d+: `)

// parse reads one item of a scenario's list, as if the cluster's controllers were that scenario's.
func (c *Cluster) parse(key, item string) (*scenarios.Scenario, error) {
	if c.closed {
		return nil, errors.New("the environment has stopped")
	}
	var names []string
	for _, controller := range c.scenario.Controllers {
		names = append(names, controller.Name)
	}
	file := fmt.Sprintf("version: %d\ncontrollers: [%s]\n%s:\n- %s\n", scenarios.LatestFormatVersion,
		strings.Join(names, ", "), key, strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  "))
	sc, err := scenarios.Parse([]byte(file), "spec")
	if err != nil {
		return nil, fmt.Errorf("%q: %s", item, place.ReplaceAllString(err.Error(), ""))
	}
	return sc, nil
}
